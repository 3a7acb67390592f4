"""Operator dispatch: run a kernel or the reference and record it on the tape, or add a node to a graph."""

import contextvars
import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from gluonlike.core import profiling
from gluonlike.core.anomaly import checked
from gluonlike.core.context import Context, array_namespace, current_context
from gluonlike.core.devices import activated, require_supported
from gluonlike.core.expansion import EagerExpansion
from gluonlike.core.operand import Operand
from gluonlike.core.state import override, state
from gluonlike.core.tape import OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic, Trace, compose
from gluonlike.core.types import FLOAT32, Array, ArrayType, bfloat16, is_bfloat16
from gluonlike.errors import DeviceError, DTypeError

if TYPE_CHECKING:
    from gluonlike.core.op import Op


Runner: TypeAlias = Callable[[Sequence[Tensor]], Sequence[Array]]


class Kernel(Protocol):
    name: str

    def accepts(self, op: "Op", types: Sequence[ArrayType], ctx: Context) -> bool: ...

    def runner(self, op: "Op", types: Sequence[ArrayType], ctx: Context) -> Runner | None:
        """A function for eager calls, or None if so little work is done sooner by the reference."""


KERNELS: defaultdict[type, list[Kernel]] = defaultdict(list)
"""By operator class. A kernel also serves the subclasses."""


def find_kernel(op: "Op", types: Sequence[ArrayType], ctx: Context) -> Kernel | None:
    if state.use_kernels:
        for op_class in type(op).__mro__:
            for kernel in KERNELS.get(op_class, ()):
                if kernel.accepts(op, types, ctx):
                    return kernel
    return None


_SEVERAL = list, tuple

# Overflow gives infinity without a warning, as in kernels. `np.errstate` would cost 1 µs a call.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def run_reference(op: "Op", xp: Any, arrays: Sequence[Array], types: Sequence[ArrayType]) -> list[Array]:
    """Results that are contiguous, have the inferred types, and share no memory with the inputs."""
    return _QUIET.copy().run(_reference_for(arrays) if arrays else _run, op, xp, arrays, types)


def _reference_for(inputs: Sequence[Array | ArrayType]) -> Callable[..., list[Array]]:
    return _run_widened if any(is_bfloat16(each.dtype) for each in inputs) else _run


def _run_widened(op: "Op", xp: Any, arrays: Sequence[Array], types: Sequence[ArrayType]) -> list[Array]:
    """NumPy rounds every partial sum of bfloat16, and SciPy refuses the type."""
    if wide := op.widened(bfloat16()):
        op, arrays = wide, [array.astype(FLOAT32) if is_bfloat16(array.dtype) else array for array in arrays]
    return _run(op, xp, arrays, types)


def call_reference(op: "Op", xp: Any, types: Sequence[ArrayType], *arrays: Array) -> None:
    """`run_reference` as a step of a program: the last arrays get the results."""
    inputs, outputs = arrays[: -len(types)], arrays[-len(types) :]
    for output, result in zip(outputs, run_reference(op, xp, inputs, types), strict=True):
        output[...] = result


def _run(op: "Op", xp: Any, arrays: Sequence[Array], types: Sequence[ArrayType]) -> list[Array]:
    results = op.forward(xp, *arrays)
    if len(types) == 1 and not isinstance(results, _SEVERAL):
        return [_conform(xp, results, types[0], arrays)]
    conformed: list[Array] = []
    for result, type in zip(results, types, strict=True):
        conformed.append(_conform(xp, result, type, [*arrays, *conformed]))
    return conformed


def _conform(xp: Any, result: Array, type: ArrayType, others: Sequence[Array]) -> Array:
    shape, dtype = type
    result = xp.asarray(result, dtype, order="C")
    is_view = result.base is not None
    for other in others:
        if result is other or (is_view and xp.may_share_memory(result, other)):
            result = result.copy()
            break
    return result if result.shape == shape else result.reshape(shape)


_CACHE_LIMIT = 4096

_Call = Callable[[Sequence[Any]], Any]
_calls: dict[tuple[Any, ...], _Call] = {}
"""Checking types and choosing a kernel happen once per operator and input types."""
_apply_sparse: Callable[["Op", Sequence[Any]], Any]
_compiled_alone: "functools._lru_cache_wrapper[_Call]"
_COMPILED_FROM = 1 << 16
"""In elements. On fewer, a composite's passes over memory cost less than compiling would save."""


def register_sparse_rules(rules: Callable[["Op", Sequence[Any]], Any]) -> None:
    """Send every call that has a sparse input to `rules(op, inputs)`."""
    global _apply_sparse
    _apply_sparse = rules


def register_compiler(compiler: Callable[["Op", int], _Call]) -> None:
    """`compiler(op, number of inputs)` serves the composites that set `compiles_alone`."""
    global _compiled_alone
    _compiled_alone = functools.lru_cache(256)(compiler)  # All shapes share one, and so its plans.


def apply(op: "Op", inputs: Sequence[Any], name: str | None = None) -> Any:
    """The result of `op`, or a list of several. `name` is for the node, if one is made."""
    if state.trace is not None:
        return state.trace.apply(op, inputs, name)
    key = [
        op.identity,
        state.use_kernels,
        state.precision,
        state.detects_anomalies,
        profiling.listener is None,
    ]
    for operand in inputs:
        if not isinstance(operand, Operand):
            kind = type(operand).__name__
            raise DTypeError(f"{op.name} expects arrays, but got {kind}. Convert it with nd.array().")
        if (ctx := operand._ctx) is None:
            return compose(op, inputs, operand._plain_class, name)
        if operand._is_sparse:
            return _apply_sparse(op, inputs)
        key += operand.type, ctx
    call = _calls.get(signature := tuple(key))
    if call is None:
        if len(_calls) >= _CACHE_LIMIT:
            _calls.clear()
        op.check_input_count(len(inputs))
        require_device(op.name, inputs, ctx := inputs[0]._ctx)
        call = _prepare(op, [tensor.type for tensor in inputs], ctx)
        call = _calls[signature] = checked(op, call) if state.detects_anomalies else call
    return call(inputs)


def create(op: "Op", kind: type[Operand], ctx: Context | None = None, name: str | None = None) -> Any:
    """Apply an operator that has no inputs, and so must be told the class and device of its result."""
    if state.trace is not None:
        return state.trace.apply(op, (), name)
    if issubclass(kind, Symbolic):
        return compose(op, (), kind, name)
    assert issubclass(kind, Tensor)
    ctx = ctx or current_context()
    xp = array_namespace(ctx)
    types = op.result_types(())
    if op.is_composite:
        with ctx, override(array_class=kind):
            return op.expand()
    if ctx.is_host and profiling.listener is None:
        return kind(run_reference(op, xp, (), types)[0], ctx, types[0])
    require_supported(types, ctx)
    with activated(ctx), profiling.if_listening(op.name, "reference", types[0].nbytes):
        return kind(run_reference(op, xp, (), types)[0], ctx, types[0])


def create_like(op: "Op", like: Any) -> Any:
    """`create`, with the class and device of `like`."""
    return create(op, like._plain_class, like._ctx)


def infer_by_expanding(op: "Op", types: Sequence[ArrayType]) -> list[ArrayType]:
    with Trace(current_context()) as trace:
        return [result.type for result in as_list(op.expand(*(trace.variable("", type) for type in types)))]


def as_list(results: Any) -> list[Any]:
    """What an operator returned, as a list even if it is one result."""
    return list(results) if isinstance(results, list | tuple) else [results]


def forget_prepared_calls() -> None:
    _calls.clear()
    _compiled_alone.cache_clear()


def require_device(user: str, inputs: Sequence[Tensor], ctx: Context) -> None:
    for tensor in inputs:
        if not tensor._ctx.shares_memory(ctx):
            raise DeviceError(f"{user} got arrays on {ctx} and {tensor._ctx}. Move one with as_in_context().")


def _prepare(op: "Op", input_types: Sequence[ArrayType], ctx: Context) -> _Call:
    xp = array_namespace(ctx)
    types = op.result_types(input_types)
    require_supported([*input_types, *types], ctx)
    if (policy := state.precision) and policy.narrows(op, input_types):
        return functools.partial(policy.apply, op)
    if (offset := op.view_offset(*input_types)) is not None:
        return _timed(_viewing(op, types[0], offset), op, input_types, ["view"])
    kernel = find_kernel(op, input_types, ctx)
    runner = kernel.runner(op, input_types, ctx) if kernel else None
    if runner is None and op.is_composite:
        return _timed(_composite_call(op, input_types, ctx), op, input_types)
    if op.has_dynamic_shape:
        return _on_device(_timed(_sized_by_values(op, xp, types), op, input_types, ["reference"]), ctx)
    visible, reference = len(types) - op.hidden_outputs, _reference_for(input_types)

    def call(inputs: Sequence[Tensor]) -> Any:
        arrays = (
            runner(inputs)
            if runner
            else _QUIET.copy().run(reference, op, xp, [tensor._array for tensor in inputs], types)
        )
        kind = inputs[0]._plain_class
        if len(types) == 1:
            outputs = [kind(arrays[0], ctx, types[0])]
        else:
            outputs = [kind(array, ctx, type) for array, type in zip(arrays, types, strict=True)]
        if state.recording and any_tracked(inputs):
            OperatorEntry(op, inputs, outputs)
        return outputs[0] if visible == 1 else outputs[:visible]

    ran_as = f"kernel {kernel.name}" if kernel and runner else "reference"
    return _timed(call if ctx.is_host else _on_device(call, ctx), op, input_types, [ran_as], types)


def _composite_call(op: "Op", types: Sequence[ArrayType], ctx: Context) -> _Call:
    expanded = EagerExpansion(op, create_like).run
    if not (op.compiles_alone and _is_worth_compiling(types, ctx)):
        return expanded
    compiled = _compiled_alone(op, len(types))
    if op.compiles_alone == "unrecorded":
        return lambda inputs: (expanded if state.recording else compiled)(inputs)
    return compiled


def _is_worth_compiling(types: Sequence[ArrayType], ctx: Context) -> bool:
    is_plain = state.use_kernels and not state.detects_anomalies and ctx.is_host
    return is_plain and types[0].dtype == FLOAT32 and types[0].size >= _COMPILED_FROM


def _timed(
    call: _Call,
    op: "Op",
    input_types: Sequence[ArrayType],
    ran_as: Sequence[str] = (),
    allocated: Sequence[ArrayType] = (),
) -> _Call:
    """`call` itself, unless the profiler is running."""
    if profiling.listener is None:
        return call
    nbytes, details = sum(type.nbytes for type in allocated), {"inputs": str(input_types)}

    def timing(inputs: Sequence[Tensor]) -> Any:
        with profiling.Span(op.name, profiling.EAGER, set(ran_as), nbytes, details):
            return call(inputs)

    return timing


def _sized_by_values(op: "Op", xp: Any, bounds: Sequence[ArrayType]) -> _Call:
    """No gradient passes such a primitive. Its results serve as indices, through which one does."""

    def call(inputs: Sequence[Tensor]) -> Any:
        arrays = op.forward(xp, *(tensor._array for tensor in inputs))
        kind, ctx = inputs[0]._plain_class, inputs[0]._ctx
        results = [kind(xp.ascontiguousarray(a, t.dtype), ctx) for a, t in zip(arrays, bounds, strict=True)]
        return results[0] if len(results) == 1 else results

    return call


def _on_device(call: _Call, ctx: Context) -> _Call:
    def activating(inputs: Sequence[Tensor]) -> Any:
        with activated(ctx):
            return call(inputs)

    return activating


def _viewing(op: "Op", type: ArrayType, offset: int) -> _Call:
    def call(inputs: Sequence[Tensor]) -> Tensor:
        view = inputs[0]._view(type, offset)
        if state.recording and any_tracked(inputs):
            OperatorEntry(op, inputs, [view])
        return view

    return call
