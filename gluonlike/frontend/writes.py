"""Writing into arrays in place, so that a recording stays true to what was computed."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tape import Leaf, OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, AutogradError, ShapeError, TraceError
from gluonlike.ops.assignment import Duplicate, Overwrite
from gluonlike.ops.primitives import ViewAs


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
    return tensor if tensor._base is None else tensor._base
