"""Checking recurrent states, and giving constant ones the batch size of the input."""

from typing import Any, TypeAlias

from gluonlike import sym
from gluonlike.core.naming import NameManager
from gluonlike.core.operand import Operand
from gluonlike.core.trace import Symbolic
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.tensor.creation import Zeros

StateInfo: TypeAlias = list[dict[str, Any]]
"""Per state, the keywords with which `begin_state` makes it: at least its `shape`."""


def peek_shape(array: Any) -> Shape | None:
    """The shape, if it is known. Only for checks: unlike `.shape`, this does not tie a capture to it."""
    if not isinstance(array, Operand):
        raise DTypeError(f"Expected an array, but got {type(array).__name__}. Convert it with nd.array().")
    if isinstance(array, Symbolic) and array._value.node.types is None:
        return None
    return array.type.shape


def require_state_count(states: Any, count: int) -> None:
    if not isinstance(states, list | tuple) or len(states) != count:
        got = len(states) if isinstance(states, list | tuple) else "no list"
        raise ArgumentError(f"expects a list of {count} states, but got {got}. Use begin_state().")


def check_states(states: Any, info: StateInfo, batch: int | None) -> None:
    """Require a list like the one that `begin_state(batch)` gives. `batch` is None if unknown."""
    require_state_count(states, len(info))
    for index, (state, expected) in enumerate(zip(states, info, strict=True)):
        if batch is not None and peek_shape(state) not in (None, expected["shape"]):
            raise ShapeError(
                f"expects state {index} of shape {expected['shape']} in layout {expected['__layout__']}, "
                f"but got {peek_shape(state)}. Make the states with begin_state(batch_size={batch})."
            )


def with_batch_of(inputs: Any, axis: int, state: Any) -> Any:
    """`state`, with the size of that `axis` of `inputs` if its own batch size was left open.

    In a graph, `begin_state(func=F.zeros)` without a batch size gives constants with a 0 in their shape.
    """
    op = state._value.node.op if isinstance(state, Symbolic) else None
    if not isinstance(op, Zeros) or 0 not in op.shape:
        return state
    shape = [size or 1 for size in op.shape]
    with NameManager():  # The name has its prefix already.
        single = getattr(sym._internal, op.name)(
            **op.attributes | {"shape": shape}, name=f"{state.name}_single"
        )
        return sym.broadcast_like(
            single, inputs, lhs_axes=(op.shape.index(0),), rhs_axes=(axis,), name=state.name
        )
