"""Cells made of several cells: stacked, or side by side in opposite directions."""

from collections.abc import Iterator
from typing import Any, NoReturn

from gluonlike.errors import ArgumentError, MXNetError
from gluonlike.nn import Block
from gluonlike.rnn.cell import HybridRecurrentCell, RecurrentCell
from gluonlike.rnn.states import require_state_count
from gluonlike.rnn.steps import Steps


class _Container(RecurrentCell):
    """Its states are those of its cells, one after another."""

    def _parts(self) -> list[RecurrentCell]:
        return [child for child in self._children.values() if isinstance(child, RecurrentCell)]

    def _adopt(self, cell: Block, name: str | None = None) -> None:
        self.register_child(checked_cell(type(self), cell), name)

    def _share_out(self, states: Any) -> Iterator[tuple[RecurrentCell, list[Any]]]:
        """Each cell with its own states."""
        require_state_count(states, len(self.state_info()))
        remaining = iter(states)
        for cell in self._parts():
            yield cell, [next(remaining) for _ in cell.state_info()]


class _Stack(_Container):
    def add(self, cell: RecurrentCell) -> None:
        """Put a cell on top of the stack."""
        self._adopt(cell)

    def _step(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        next_states = []
        for cell, own_states in self._share_out(states):
            inputs, own_states = cell(inputs, own_states)
            next_states += own_states
        return inputs, next_states

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        last_states = []
        for cell, own_states in self._share_out(states):
            steps, own_states = unrolled(cell, steps, own_states, valid_length)
            last_states += own_states
        return steps, last_states

    def __getitem__(self, index: int) -> Any:
        return self._parts()[index]

    def __len__(self) -> int:
        return len(self._parts())

    def __repr__(self) -> str:
        lines = [f"({name}): {child!r}".replace("\n", "\n  ") for name, child in self._children.items()]
        return f"{type(self).__name__}(\n" + "\n".join(lines) + "\n)"


class SequentialRNNCell(_Stack):
    """A stack of cells, each of which takes the output of the one before as its input.

    `output = last(...first(inputs))`, in the last cell's shape. Its states are its cells', in one flat list.
    """

    def forward(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A `SequentialRNNCell` whose step can be compiled as a whole. It has the same formula and shapes."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        return self._step(inputs, states)


class BidirectionalCell(_Container, HybridRecurrentCell):
    """Unrolls `l_cell` forwards and `r_cell` backwards: `output[t] = concat(left[t], right[t])`.

    Outputs of (batch, m) and (batch, n) give (batch, m + n). The states are those of `l_cell`, then those
    of `r_cell`. It needs the whole sequence, so it has `unroll` but no single step.
    """

    def __init__(self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self._adopt(l_cell, "l_cell")
        self._adopt(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> NoReturn:
        raise MXNetError("expects a whole sequence, and cannot take a single step. Call unroll().")

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        (left, left_states), (right, right_states) = self._share_out(states)
        forwards, left_states = unrolled(left, steps, left_states, valid_length)
        backwards, right_states = unrolled(right, steps.backwards(valid_length), right_states, valid_length)
        pairs = zip(forwards.listed(), backwards.backwards(valid_length).listed(), strict=True)
        outputs = [
            steps.F.concat(*pair, dim=1, name=f"{self._output_prefix}t{time}")
            for time, pair in enumerate(pairs)
        ]
        joined = steps.holding(outputs)
        joined.merged_name = f"{self._output_prefix}out"
        return joined.masked(valid_length), [*left_states, *right_states]

    def __repr__(self) -> str:
        left, right = self._parts()
        return f"{type(self).__name__}(forward={left!r}, backward={right!r})"


def unrolled(cell: RecurrentCell, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
    """Unroll a cell inside another, by the public method, which a user's cell may override."""
    outputs, states = cell.unroll(
        steps.length, steps.data, begin_state=states, layout=steps.layout, valid_length=valid_length
    )
    return steps.holding(outputs), states


def checked_cell(owner: type, cell: Any) -> RecurrentCell:
    if not isinstance(cell, RecurrentCell):
        raise ArgumentError(f"{owner.__name__} expects a recurrent cell, but got {type(cell).__name__}.")
    return cell
