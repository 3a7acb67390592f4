"""Checking a symbol's outputs and gradients. A `location` gives its arguments, as a list or by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.test_utils.comparisons import Tolerance, assert_almost_equal, default_numeric_eps
from gluonlike.core.context import Context, current_context
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.nn.parameter import to_numpy
from gluonlike.sym import Symbol
from gluonlike.symbolic.executor import Executor, gradient_requests

_SIDES = "computed", "expected"


def simple_forward(sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any) -> Any:
    """The output for NumPy inputs as a NumPy array, or a list of several."""
    outputs = [output.asnumpy() for output in _bind(sym, inputs, None, ctx, np.float32).forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Fail unless the outputs in prediction are as `expected`, and return them."""
    executor = _bind(sym, location, aux_states, ctx, dtype)
    executor.forward()
    for name, values in _by_name("expected", sym.list_outputs(), expected).items():
        _compare(name, executor.outputs[sym.list_outputs().index(name)], values, rtol, atol, equal_nan)
    return executor.outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Mapping[str, str] | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, Any]:
    """Fail unless the arguments' gradients are as `expected` and obey `grad_req`, and return them."""
    _require_dense(grad_stypes)
    executor = _bind(sym, location, aux_states, ctx, dtype, grad_req)
    before = {name: to_numpy(grad) for name, grad in executor.grad_dict.items()}
    executor.forward(is_train=True)
    heads = None if out_grads is None else _by_name("out_grads", sym.list_outputs(), out_grads)
    executor.backward(heads and _placed(heads, ctx, dtype))
    requests = dict(zip(before, gradient_requests(list(before), grad_req), strict=True))
    for name, values in _by_name("expected", sym.list_arguments(), expected).items():
        wanted = _after_backward(requests[name], before[name], to_numpy(values))
        _compare(f"The gradient of {name}", executor.grad_dict[name], wanted, rtol, atol, equal_nan)
    return executor.grad_dict


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, Array]:
    """Central differences, over a width of `eps`, of the sum of the executor's first output."""
    executor.copy_params_from(location)
    weights = [np.ones(executor.outputs[0].shape)]
    return {
        name: _differences(executor, name, weights, aux_states, eps, use_forward_train).astype(dtype)
        for name in location
    }


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Fail unless the gradients of a randomly weighted sum of the outputs match finite differences.

    `grad_nodes` lists the arguments to check, by default all, or maps them to their `grad_req`.
    """
    _require_dense(grad_stype_dict)
    if not isinstance(grad_nodes, Mapping):
        grad_nodes = dict.fromkeys(sym.list_arguments() if grad_nodes is None else grad_nodes, "write")
    requests = _by_name("grad_nodes", sym.list_arguments(), grad_nodes)
    executor = _bind(sym, location, aux_states, ctx, dtype, requests)
    before = {name: to_numpy(grad) for name, grad in executor.grad_dict.items()}
    states = {name: state.asnumpy() for name, state in executor.aux_dict.items()}
    outputs = executor.forward(use_forward_train)
    weights = [np.random.uniform(0.1, 1.1, output.shape).astype(output.dtype) for output in outputs]
    executor.backward([nd.array(each, ctx, each.dtype) for each in weights], is_train=use_forward_train)
    for name, request in requests.items():
        step = numeric_eps or default_numeric_eps().get(before[name].dtype, 0)
        slopes = _differences(executor, name, weights, states, step, use_forward_train)
        wanted = _after_backward(request, before[name], slopes.astype(before[name].dtype))
        _compare(f"The gradient of {name}", executor.grad_dict[name], wanted, rtol, atol)


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Bind with each set of `simple_bind`'s arguments in `ctx_list`, and compare outputs and gradients.

    The inputs that `arg_params` leaves out are random. Each run is held against `ground_truth`, by default
    the most precise run, which is returned. Without `raise_on_err`, differences are printed.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    executors = [
        symbol.simple_bind(grad_req=grad_req, **options)
        for symbol, options in zip(symbols, ctx_list, strict=True)
    ]
    executors.sort(key=lambda executor: -np.dtype(executor.outputs[0].dtype).itemsize)

    def draw(like: NDArray) -> Array:
        values = (
            np.random.uniform(-1, 1, like.shape) if use_uniform else np.random.standard_normal(like.shape)
        )
        # Rounded to the coarsest type, so that every run gets the same numbers.
        return np.asarray(scale * values).astype(rand_type).astype(executors[-1].outputs[0].dtype)

    arguments = {name: draw(array) for name, array in executors[0].arg_dict.items()} | dict(arg_params or {})
    heads = [draw(output) for output in executors[0].outputs]
    runs = []
    for executor in executors:
        executor.copy_params_from(arguments, aux_params)
        outputs = executor.forward()
        results = {
            f"{name} in prediction": each.copy()
            for name, each in zip(symbols[0].list_outputs(), outputs, strict=True)
        }
        if grad_req != "null":
            executor.forward(is_train=True)
            executor.backward(
                [nd.array(head, out.context, out.dtype) for head, out in zip(heads, outputs, strict=True)]
            )
        gradients = {name: grad for name, grad in executor.grad_dict.items() if grad is not None}
        runs.append((results, dict(zip(symbols[0].list_outputs(), outputs, strict=True)) | gradients))

    truth = runs[0][1] if ground_truth is None else ground_truth
    for predicted, final in runs:
        for name, values in {**runs[0][0], **truth}.items():
            try:
                _compare(name, (predicted | final)[name], values, rtol, atol, equal_nan)
            except AssertionError as error:
                if raise_on_err:
                    raise
                print(error)
    return truth


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether the graphs list the same operators in the same order."""
    first, second = ([node.op and node.op.name for node in each._nodes()] for each in (sym1, sym2))
    return first == second


def _differences(
    executor: Executor, name: str, weights: Sequence[Array], states: Any, step: float, training: bool
) -> Array:
    """The slope of the outputs' weighted sum along each element of one argument."""
    centre = executor.arg_dict[name].asnumpy()
    slopes = np.zeros(centre.shape)
    if centre.dtype.kind != "f":
        return slopes

    def run(index: tuple[int, ...], shift: float) -> tuple[float, float]:
        moved = centre.copy()
        moved[index] += shift
        executor.copy_params_from({name: moved}, states)
        pairs = zip(executor.forward(training), weights, strict=False)
        return float(moved[index]), sum(
            (output.asnumpy().astype(float) * each).sum() for output, each in pairs
        )

    for index in np.ndindex(centre.shape):
        (right, high), (left, low) = run(index, step / 2), run(index, -step / 2)
        if right == left:
            raise ArgumentError(
                f"A step of {step} is lost in rounding at {name}={left}. Choose a larger one."
            )
        slopes[index] = (high - low) / (right - left)
    executor.copy_params_from({name: centre})
    return slopes


def _bind(
    sym: Symbol, location: Any, aux_states: Any, ctx: Context | None, dtype: Any, grad_req: Any = "null"
) -> Executor:
    """An executor on copies of the arrays. Its gradients start as noise, which "write" must replace."""
    arguments = _placed(_by_name("location", sym.list_arguments(), location), ctx, dtype)
    states = _placed(_by_name("aux_states", sym.list_auxiliary_states(), aux_states or {}), ctx, dtype)
    noise = {
        name: np.random.normal(0, 0.1, each.shape).astype(each.dtype) for name, each in arguments.items()
    }
    return sym.bind(ctx or current_context(), arguments, _placed(noise, ctx, "asnumpy"), grad_req, states)


def _placed(named: Mapping[str, Any], ctx: Context | None, dtype: Any) -> dict[str, NDArray]:
    """NDArrays keep their element type, and with a `dtype` of "asnumpy" so do NumPy's."""
    return {
        name: nd.array(
            values, ctx, values.dtype if isinstance(values, NDArray) or str(dtype) == "asnumpy" else dtype
        )
        for name, values in named.items()
    }


def _by_name(what: str, names: Sequence[str], given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and given.keys() <= set(names):
        return dict(given)
    if isinstance(given, list | tuple) and len(given) <= len(names):
        return dict(zip(names, given, strict=False))
    found = list(given) if isinstance(given, Mapping) else f"a {type(given).__name__} of {len(given)}"
    raise ArgumentError(f"{what} must be a list or a dict for ({', '.join(names)}), but got {found}.")


def _after_backward(request: str, before: Array, gradient: Array) -> Any:
    return before if request == "null" else before + gradient if request == "add" else gradient


def _compare(
    what: str, computed: Any, expected: Any, rtol: Tolerance, atol: Tolerance, equal_nan: bool = False
) -> None:
    try:
        assert_almost_equal(computed, expected, rtol, atol, _SIDES, equal_nan)
    except AssertionError as error:
        raise AssertionError(f"{what}: {error}") from None


def _require_dense(stypes: Mapping[str, str] | None) -> None:
    if set((stypes or {}).values()) - {"default"}:
        raise ArgumentError(f"Only dense gradients can be checked, but got {stypes}.")
