"""Calling an operator: compute and record it, or add it to a graph."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from gluonlike.core import profiling
from gluonlike.core.anomaly import checked
from gluonlike.core.context import Context, array_namespace, current_context
from gluonlike.core.devices import activated
from gluonlike.core.kernel import find_kernel
from gluonlike.core.operand import Operand
from gluonlike.core.reference import run_reference
from gluonlike.core.state import override, state
from gluonlike.core.tape import OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic, Trace, compose
from gluonlike.core.types import ArrayType
from gluonlike.errors import DeviceError, DTypeError

if TYPE_CHECKING:
    from gluonlike.core.op import Op

_CACHE_LIMIT = 4096

_Call = Callable[[Sequence[Any]], Any]
_calls: dict[tuple[Any, ...], _Call] = {}
"""Checking types and choosing a kernel happen once per operator and input types."""
_apply_sparse: Callable[["Op", Sequence[Any]], Any]


def register_sparse_rules(rules: Callable[["Op", Sequence[Any]], Any]) -> None:
    """Send every call that has a sparse input to `rules(op, inputs)`."""
    global _apply_sparse
    _apply_sparse = rules


def apply(op: "Op", inputs: Sequence[Any], name: str | None = None) -> Any:
    """The result of `op`, or a list of several. `name` is for the node, if one is made."""
    if state.trace is not None:
        return state.trace.apply(op, inputs, name)
    key = [op.identity, state.use_kernels, state.detects_anomalies, profiling.listener is None]
    for operand in inputs:
        if not isinstance(operand, Operand):
            kind = type(operand).__name__
            raise DTypeError(f"{op.name} expects arrays, but got {kind}. Convert it with nd.array().")
        if operand._ctx is None:
            return compose(op, inputs, type(operand), name)  # type: ignore[arg-type]
        if operand._is_sparse:
            return _apply_sparse(op, inputs)
        key += operand.type, operand._ctx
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
    with activated(ctx), profiling.if_listening(op.name, "reference", types[0].nbytes):
        return kind(run_reference(op, xp, (), types)[0], ctx, types[0])


def create_like(op: "Op", like: Any) -> Any:
    """`create`, with the class and device of `like`."""
    return create(op, type(like), like._ctx)


def infer_by_expanding(op: "Op", types: Sequence[ArrayType]) -> list[ArrayType]:
    with Trace(current_context()) as trace:
        return [result.type for result in as_list(op.expand(*(trace.variable("", type) for type in types)))]


def as_list(results: Any) -> list[Any]:
    """What an operator returned, as a list even if it is one result."""
    return list(results) if isinstance(results, list | tuple) else [results]


def forget_prepared_calls() -> None:
    _calls.clear()


def require_device(user: str, inputs: Sequence[Tensor], ctx: Context) -> None:
    for tensor in inputs:
        if not tensor._ctx.shares_memory(ctx):
            raise DeviceError(f"{user} got arrays on {ctx} and {tensor._ctx}. Move one with as_in_context().")


def _prepare(op: "Op", input_types: Sequence[ArrayType], ctx: Context) -> _Call:
    xp = array_namespace(ctx)
    types = op.result_types(input_types)
    if (offset := op.view_offset(*input_types)) is not None:
        return _timed(_viewing(op, types[0], offset), op, input_types, ["view"])
    kernel = find_kernel(op, input_types, ctx)
    runner = kernel.runner(op, input_types, ctx) if kernel else None
    if runner is None and op.is_composite:
        return _timed(lambda inputs: op.expand(*inputs), op, input_types)
    visible = len(types) - op.hidden_outputs

    def call(inputs: Sequence[Tensor]) -> Any:
        arrays = (
            runner(inputs) if runner else run_reference(op, xp, [tensor._array for tensor in inputs], types)
        )
        kind = type(inputs[0])
        if len(types) == 1:
            outputs = [kind(arrays[0], ctx, types[0])]
        else:
            outputs = [kind(array, ctx, type) for array, type in zip(arrays, types, strict=True)]
        if state.recording and any_tracked(inputs):
            OperatorEntry(op, inputs, outputs)
        return outputs[0] if visible == 1 else outputs[:visible]

    ran_as = f"kernel {kernel.name}" if kernel and runner else "reference"
    return _timed(call if ctx.is_host else _on_device(call, ctx), op, input_types, [ran_as], types)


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
