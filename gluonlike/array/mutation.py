"""In-place writes and copies between devices, done so that recorded gradients stay correct."""

from collections.abc import Sequence
from typing import Any, TypeVar

from gluonlike.core.context import Context
from gluonlike.core.devices import to_device
from gluonlike.core.dispatch import as_list
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tape import Entry, Leaf, OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, AutogradError, ShapeError, TraceError
from gluonlike.ops.primitives import ViewAs
from gluonlike.ops.tensor.assignment import Duplicate, Overwrite


def is_recorded(target: Tensor, *values: Any) -> bool:
    """Whether writing `values` into `target` goes on the tape. Raises if the write is not allowed."""
    if state.trace is not None or any(isinstance(v, Operand) and v._ctx is None for v in values):
        raise TraceError(
            "A graph cannot change a real array in place. Write `a = a + b` for `a += b`, start from "
            "nd.zeros() to fill an array, or do not hybridize this block."
        )
    if not state.recording:
        return False
    base = _base_of(target)
    if isinstance(base._link, Leaf):
        raise AutogradError(
            "Cannot change an array that has a gradient attached while recording. Change a copy(), or do "
            "it under autograd.pause()."
        )
    return any_tracked([base, *(value for value in values if isinstance(value, Tensor))])


def overwrite(target: Tensor, value: Tensor) -> None:
    """Give `target` the contents of `value`, which has its type, and its place on the tape."""
    if is_recorded(target, value):
        base = _base_of(target)
        if target.size == base.size:
            OperatorEntry(ViewAs(base.shape), [value], [base])
        else:
            OperatorEntry(Overwrite(target._offset - base._offset), [base, value], [base])
        base._rewrites += 1
    target._write(value._array)


def protect(inputs: Sequence[Any], targets: Any) -> Sequence[Any]:
    """`inputs`, with copies of those that the tape might save and a write to `targets` would spoil."""
    if not state.recording or state.trace is not None:
        return inputs
    spoiled = [target._storage for target in as_list(targets) if isinstance(target, Tensor)]
    return [
        Duplicate()(operand) if isinstance(operand, Tensor) and operand._storage in spoiled else operand
        for operand in inputs
    ]


def deliver(results: Any, out: Any) -> Any:
    """Write an operator's results into the arrays given as `out`."""
    values, targets = as_list(results), as_list(out)
    if len(values) != len(targets):
        raise ArgumentError(f"Expected {len(values)} arrays for out, but got {len(targets)}.")
    for target in targets:
        if not isinstance(target, Operand):
            raise TypeError(f"Expected out to be an array, but got {type(target).__name__}.")
    for target, value in zip(targets, values, strict=True):
        target._take(value)
    return out


def check_same_shape(target: Shape, value: Shape) -> None:
    if target != value:
        raise ShapeError(f"Cannot write a result of shape {value} into an array of shape {target}.")


def _base_of(tensor: Tensor) -> Tensor:
    tensor = tensor._on_tape
    return tensor if tensor._base is None else tensor._base


AnyTensor = TypeVar("AnyTensor", bound=Tensor)


class _Transfer(Entry):
    def __init__(self, source: Tensor, copy: Tensor) -> None:
        super().__init__([source], [copy])
        self._origin = source._ctx

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        return [beside(grads[0], self._origin) if wanted[0] else None]


def transfer(source: AnyTensor, ctx: Context) -> AnyTensor:
    """A copy of `source` on `ctx`."""
    copy: AnyTensor = source._plain_class(to_device(source._array, ctx), ctx, source.type)
    return record_transfer(source, copy)


def record_transfer(source: Tensor, copy: AnyTensor) -> AnyTensor:
    if state.recording and any_tracked([source]):
        _Transfer(source, copy)
    return copy


def beside(value: Any, ctx: Context) -> Any:
    """`value`, or a copy if it is an array that those on `ctx` cannot be combined with."""
    return transfer(value, ctx) if isinstance(value, Tensor) and not value._ctx.shares_memory(ctx) else value
