"""The executor: a compiled graph bound to its argument, gradient and output arrays."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gluonlike import autograd
from gluonlike.array.ndarray import NDArray
from gluonlike.compiler.executable import callable_graph
from gluonlike.core import devices
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.dispatch import as_list, require_device
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.state import override
from gluonlike.core.tape import Leaf, link_of
from gluonlike.core.types import ArrayType
from gluonlike.errors import ArgumentError, AutogradError, ShapeError
from gluonlike.symbolic.infer import in_program_order, infer_types, propagate
from gluonlike.symbolic.monitoring import MonitorCallback
from gluonlike.symbolic.open_sizes import with_open_sizes_tied

if TYPE_CHECKING:
    from gluonlike.symbolic.symbol import Symbol

__all__ = ["Executor"]


class Executor:
    """What `Symbol.bind` and `Symbol.simple_bind` return.

    `arg_arrays`, `aux_arrays`, `grad_arrays` and `outputs` follow the symbol's lists of names. They stay the
    same arrays: write into them to change the inputs, and copy an output to keep it past the next `forward`.
    """

    def __init__(
        self, symbol: "Symbol", ctx: Context, args: Any, args_grad: Any, grad_req: Any, aux_states: Any
    ) -> None:
        array_namespace(ctx)
        self._symbol, self._ctx = symbol, ctx
        names = symbol.list_arguments()
        self.arg_arrays = _arrays("args", names, args)
        self.aux_arrays = _arrays("aux_states", symbol.list_auxiliary_states(), aux_states or {})
        self.grad_arrays = _arrays("args_grad", names, args_grad or {}, optional=True)
        self._requests = gradient_requests(names, grad_req)
        for name, array, grad in zip(names, self.arg_arrays, self.grad_arrays, strict=True):
            if grad is not None and grad.type != array.type:
                raise ShapeError(f"Argument {name!r} is {array.type}, but its gradient is {grad.type}.")
        inputs = self.arg_arrays + self.aux_arrays
        require_device("bind", inputs + [grad for grad in self.grad_arrays if grad is not None], ctx)

        variables, heads = _variables(symbol), with_open_sizes_tied(symbol._outputs)
        given = {node: array.type for node, array in zip(variables, inputs, strict=True)}
        types = propagate(in_program_order(heads), given, {})
        self.outputs = [_zeros(types[value], ctx) for value in heads]
        self._graph = Graph(variables, heads)
        self._compiled = callable_graph(self._graph, symbol.name or "executor")
        self._monitor: MonitorCallback | None = None
        self._has_run = False
        self._recorded: tuple[list[NDArray], list[Leaf]] | None = None

    @property
    def arg_dict(self) -> dict[str, NDArray]:
        return _named(self._symbol.list_arguments(), self.arg_arrays)

    @property
    def grad_dict(self) -> dict[str, NDArray | None]:
        return _named(self._symbol.list_arguments(), self.grad_arrays)

    @property
    def aux_dict(self) -> dict[str, NDArray]:
        return _named(self._symbol.list_auxiliary_states(), self.aux_arrays)

    @property
    def output_dict(self) -> dict[str, NDArray]:
        return _named(self._symbol.list_outputs(), self.outputs)

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy the keywords into the arguments of those names, and compute `outputs`."""
        if kwargs:
            _copy_all(_pairs(self.arg_dict, kwargs, "argument", allow_extra=False))
        results, leaves = self._run(training=is_train, recording=is_train)
        self._has_run, self._recorded = True, (results, leaves) if is_train else None
        for position, (output, result) in enumerate(zip(self.outputs, results, strict=True)):
            if output.shape == result.shape:
                output._write(result._array)
            else:  # Its shape depends on values.
                self.outputs[position] = result.detach()
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Compute `grad_arrays` for the latest `forward`, from the outputs' gradients, by default ones."""
        if not self._has_run:
            raise AutogradError("Call forward(is_train=True) before backward().")
        results, leaves = self._recorded or self._run(training=False, recording=True)
        if isinstance(out_grads, Mapping):
            out_grads = _arrays("out_grads", self._symbol.list_outputs(), out_grads)
        for leaf in leaves:
            leaf.fresh = False
        backward_from(results, [] if out_grads is None else as_list(out_grads), is_train)
        for leaf in leaves:
            if not leaf.fresh and leaf.grad_req == "write":
                leaf.grad._write(0)

    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy arrays into the arguments and auxiliary states of the same names, all of them or none."""
        _copy_all(
            _pairs(self.arg_dict, arg_params, "argument", allow_extra_params)
            + _pairs(self.aux_dict, aux_params or {}, "auxiliary state", allow_extra_params)
        )

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> "Executor":
        """An executor for other shapes of the named arguments, which shares this one's arrays.

        `partial_shaping` lets other arguments change shape too. `allow_up_sizing` lets an array grow, which
        takes a new one.
        """
        variables, old = _variables(self._symbol), self.arg_arrays + self.aux_arrays
        dtypes = {node.name: array.dtype for node, array in zip(variables, old, strict=True)}
        known = infer_types(self._symbol._outputs, self._symbol._by_name((), kwargs), dtypes)
        types = [known.get(Value(node), array.type) for node, array in zip(variables, old, strict=True)]
        for node, array, type in zip(variables, old, types, strict=True):
            change = f"Reshaping takes {node.name!r} from {array.shape} to {type.shape}."
            if type != array.type and node.name not in kwargs and not partial_shaping:
                raise ShapeError(f"{change} Name it too, or pass partial_shaping=True.")
            if type.size > array.size and not allow_up_sizing:
                raise ShapeError(f"{change} Pass allow_up_sizing=True to let it grow.")
        arrays, count = list(map(self._resized, old, types)), len(self.arg_arrays)
        grads = list(map(self._resized, self.grad_arrays, types))
        return Executor(self._symbol, self._ctx, arrays[:count], grads, self._requests, arrays[count:])

    def set_monitor_callback(
        self, callback: Callable[[bytes, NDArray], Any] | None, monitor_all: bool = False
    ) -> None:
        """Show `callback(name, array)` each operator's results and gradients. The name is bytes.

        `monitor_all` adds the inputs. The graph runs without compiling until the callback is set to None.
        """
        self._monitor = MonitorCallback(callback, monitor_all) if callback else None

    def debug_str(self) -> str:
        """The optimised graphs that have run so far, with the kernel chosen for each node."""
        return self._compiled.describe() or self._symbol.debug_str()

    def _run(self, training: bool, recording: bool) -> tuple[list[NDArray], list[Leaf]]:
        leaves = [
            Leaf(grad, request) if recording and grad is not None and request != "null" else None
            for grad, request in zip(self.grad_arrays, self._requests, strict=True)
        ]
        # Aliases, so that the arrays' own places in a recording stay as they are.
        inputs = [array._alias(leaf) for array, leaf in zip(self.arg_arrays, leaves, strict=True)]
        inputs += [array._alias() for array in self.aux_arrays]
        with override(training=bool(training), recording=bool(recording), trace=None):
            if self._monitor is None:
                results = self._compiled(inputs, NDArray, self._ctx)
            else:
                results = self._monitor.run(self._graph, inputs, self._ctx)
        return results, [leaf for leaf in leaves if leaf is not None]

    def _resized(self, array: NDArray | None, type: ArrayType) -> NDArray | None:
        if array is None or type == array.type:
            return array
        return array._view(type, 0) if type.size <= array.size else _zeros(type, self._ctx)


def allocate(
    symbol: "Symbol",
    ctx: Context,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    grad_req: Any,
    shared: Mapping[str, NDArray],
    shared_grads: Mapping[str, NDArray | None],
) -> Executor:
    """An executor with zeros of the inferred types in each array, apart from those that it shares."""
    known, variables = infer_types(symbol._outputs, shapes, dtypes), _variables(symbol)
    if unknown := [node.name for node in variables if Value(node) not in known]:
        raise ShapeError(f"Cannot infer the shape of {', '.join(unknown[:10])}. Give more shapes by name.")

    def array_for(variable: Node, existing: Mapping[str, NDArray | None]) -> NDArray:
        array, type = existing.get(variable.name), known[Value(variable)]
        if array is not None and array.type != type:
            raise ShapeError(f"Cannot share {variable.name!r}: it is {array.type}, but {type} is needed.")
        return _zeros(type, ctx) if array is None else array

    requests = gradient_requests(symbol.list_arguments(), grad_req)
    arrays = [array_for(node, shared) for node in variables]
    grads = [
        None if request == "null" else array_for(node, shared_grads)
        for node, request in zip(variables, requests, strict=False)
    ]
    return Executor(symbol, ctx, arrays[: len(requests)], grads, requests, arrays[len(requests) :])


def backward_from(outputs: Sequence[NDArray], grads: Sequence[NDArray], train_mode: bool = True) -> None:
    """A backward pass from those outputs that have a gradient. `grads` may leave out the last ones'."""
    if len(grads) > len(outputs):
        raise ArgumentError(f"The symbol has {len(outputs)} outputs, but got {len(grads)} gradients.")
    pairs = [pair for pair in itertools.zip_longest(outputs, grads) if link_of(pair[0])]
    if pairs:
        heads = [head for head, _ in pairs]
        weights = [
            grad.as_in_context(head.context).astype(head.dtype, copy=False)
            if isinstance(grad, NDArray)
            else grad
            for head, grad in pairs
        ]
        autograd.backward(heads, weights, retain_graph=True, train_mode=train_mode)


def gradient_requests(names: Sequence[str], grad_req: Any) -> list[Any]:
    """One request per name, from one for all, a list, or a dict in which the absent names get none."""
    if isinstance(grad_req, Mapping):
        requests = [grad_req.get(name, "null") for name in names]
    else:
        requests = list(grad_req) if isinstance(grad_req, list | tuple) else [grad_req] * len(names)
    if len(requests) != len(names) or not all(each in ("write", "add", "null") for each in requests):
        raise ArgumentError(
            f"grad_req must be 'write', 'add' or 'null', for all {len(names)} arguments or for each, "
            f"but got {grad_req!r}."
        )
    return requests


def _variables(symbol: "Symbol") -> list[Node]:
    arguments, states = symbol._arguments_and_states()
    return arguments + states


def _zeros(type: ArrayType, ctx: Context) -> NDArray:
    array_namespace(ctx)
    return NDArray(devices.zeros(type, ctx), ctx)


def _arrays(what: str, names: Sequence[str], given: Any, optional: bool = False) -> list[Any]:
    """One array per name, from a list or a dict."""
    if not isinstance(given, Mapping | list | tuple):
        raise TypeError(f"{what} is a list or a dict of NDArrays, but got {type(given).__name__}.")
    arrays = [given.get(name) for name in names] if isinstance(given, Mapping) else list(given)
    if len(arrays) != len(names):
        raise ArgumentError(
            f"{what} needs one array for each of ({', '.join(names)}), but has {len(arrays)}."
        )
    if not optional and (
        missing := [name for name, array in zip(names, arrays, strict=True) if array is None]
    ):
        raise ArgumentError(f"{what} needs an array for {', '.join(missing)}.")
    for name, array in zip(names, arrays, strict=True):
        if not isinstance(array, NDArray | None):
            raise TypeError(f"{what} expects {name} to be an NDArray, but got {type(array).__name__}.")
    return arrays


def _named(names: Sequence[str], arrays: Sequence[Any]) -> dict[str, Any]:
    named = dict(zip(names, arrays, strict=True))
    if len(named) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ArgumentError(f"Two arrays are called {repeated!r}. Rename one, or use the executor's lists.")
    return named


def _pairs(
    targets: Mapping[str, NDArray], sources: Mapping[str, Any], what: str, allow_extra: bool
) -> list[tuple[NDArray, Any]]:
    """Each target with the values for it, which have been checked to fit."""
    for name, source in sources.items():
        if name not in targets:
            if not allow_extra:
                raise ArgumentError(f"There is no {what} {name!r}. There are {', '.join(targets) or 'none'}.")
        elif not isinstance(source, NDArray | np.ndarray):
            raise TypeError(f"Expected an array for {name!r}, but got {type(source).__name__}.")
        elif source.shape != targets[name].shape:
            raise ShapeError(
                f"The {what} {name!r} is bound with shape {targets[name].shape}, but got {source.shape}. "
                "For inputs of another shape, call reshape() first."
            )
    return [(targets[name], source) for name, source in sources.items() if name in targets]


def _copy_all(pairs: Sequence[tuple[NDArray, Any]]) -> None:
    with override(recording=False):
        for target, source in pairs:
            target[:] = source
