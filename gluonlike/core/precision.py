"""Mixed precision as a policy of dispatch: chosen operators take and return float32, but compute in 16 bits.

A policy changes no type that users see. So graphs are traced and saved without it, and it is applied where
an operator runs: in an eager call, and when a graph is specialized for a plan.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gluonlike.core.attributes import to_text
from gluonlike.core.operand import operator_named
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import FLOAT32, ArrayType, DType

if TYPE_CHECKING:
    from gluonlike.core.op import Op

_POSITIONS = frozenset(["index", "indices", "label", "length", "rois", "sequence_length"])
"""Inputs that count or locate things, which 16 bits would round to other things."""


class Exemption(NamedTuple):
    """The calls of an operator in which an option has this value, as graph files spell it."""

    operator: str
    option: str
    text: str


class Policy(NamedTuple):
    dtype: DType
    operators: frozenset[str]
    exemptions: frozenset[Exemption] = frozenset()

    def narrowed_inputs(self, op: "Op", count: int) -> list[int]:
        """The positions of the inputs to cast, if they are float32."""
        name = "RNN" if op.name == "_recurrent_stack" else op.name  # The form that recurrent layers use.
        if name not in self.operators or any(
            each.operator == name and to_text(getattr(op, each.option)) == each.text
            for each in self.exemptions
        ):
            return []
        if op.auxiliary:  # Updates would go to the copies.
            return [0]
        roles = op.input_names()
        return [
            position
            for position in range(name == "Embedding", count)
            if roles[min(position, len(roles) - 1)] not in _POSITIONS
        ]

    def narrows(self, op: "Op", types: Sequence[ArrayType]) -> bool:
        positions = self.narrowed_inputs(op, len(types))
        return bool(positions) and all(types[position].dtype == FLOAT32 for position in positions)

    def apply(self, op: "Op", inputs: Sequence[Any]) -> Any:
        """`op` between casts."""
        narrow, widen = operator_named("Cast", self.dtype), operator_named("Cast", FLOAT32)
        operands = list(inputs)
        for position in self.narrowed_inputs(op, len(inputs)):
            operands[position] = _narrowed(narrow, inputs[position])
        results = op(*operands)
        if isinstance(results, list | tuple):
            return [widen(result) if result.type.dtype == self.dtype else result for result in results]
        return widen(results) if results.type.dtype == self.dtype else results


def set_default_policy(policy: Policy | None) -> None:
    """For all threads, outside `using_policy`."""
    type(state).precision = policy


@contextlib.contextmanager
def using_policy(policy: Policy | None) -> Iterator[None]:
    """For this thread, within the block. Unlike `override`, it leaves no copy of the default behind."""
    own = vars(state)
    outer = {"precision": own["precision"]} if "precision" in own else {}
    state.precision = policy
    try:
        yield
    finally:
        del own["precision"]
        own.update(outer)


def _narrowed(cast: "Op", operand: Any) -> Any:
    """In eager prediction a parameter is cast once per change, so that its packed form is kept too."""
    is_eager_parameter = isinstance(operand, Tensor) and operand._storage.is_parameter
    if not is_eager_parameter or state.recording or state.trace is not None:
        return cast(operand)
    cache, key = operand._storage.cache(), (cast, operand._offset, operand.type)
    if key not in cache:
        cache[key] = cast(operand)
    return cache[key]
