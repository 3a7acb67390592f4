"""Cells that add dropout, zoneout or a shortcut to others."""

from collections.abc import Sequence
from typing import Any

from gluonlike import sym
from gluonlike.errors import ArgumentError
from gluonlike.nn import ParameterDict
from gluonlike.rnn.cell import HybridRecurrentCell, RecurrentCell
from gluonlike.rnn.containers import BidirectionalCell, checked_cell, unrolled
from gluonlike.rnn.memory import SequenceMemory
from gluonlike.rnn.steps import Steps


class DropoutCell(HybridRecurrentCell):
    """Dropout of any input, as a cell without states, to stand between the cells of a stack.

    In training, `output = inputs * mask / (1 - rate)` in the same shape, with `mask` 0 at that `rate`.
    One mask is shared along `axes`, which are those of the array given: of a step, or of merged inputs.
    """

    def __init__(
        self,
        rate: float,
        axes: Sequence[int] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = _probability(self, "rate", rate), axes

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, Any]:
        if self._rate:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        if not steps.is_merged:
            outputs, states = super()._unroll(steps, states, valid_length)
            return outputs.holding(outputs.listed()), states
        outputs, states = self(steps.data, states)
        return steps.holding(outputs).masked(valid_length), states

    def _parts(self) -> list[RecurrentCell]:
        return []

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap `base_cell`, and have its states and its parameters."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(prefix=checked_cell(type(self), base_cell).prefix + self._alias())
        self.base_cell = base_cell

    @property
    def params(self) -> ParameterDict:
        return self.base_cell.params

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The states of `base_cell`. Takes `(func, batch_size=...)` like MXNet's, or what any cell takes.

        Without a batch size or `func`, the states are symbols that suit any batch.
        """
        if len(args) == 1 and callable(args[0]):
            return super().begin_state(func=args[0], **kwargs)
        if not args and "batch_size" not in kwargs:
            kwargs.setdefault("func", sym.zeros)
        return super().begin_state(*args, **kwargs)

    def _begins_as_usual(self) -> bool:
        return type(self).begin_state is ModifierCell.begin_state

    def _parts(self) -> list[RecurrentCell]:
        return [self.base_cell]

    def _require_single_steps(self, option: str) -> None:
        if any(isinstance(block, BidirectionalCell) for block in self._walk()):
            raise ArgumentError(
                f"{type(self).__name__} cannot apply {option} to a BidirectionalCell, which takes no single "
                "steps. Wrap each of its two cells instead."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell!r})"


class ResidualCell(ModifierCell):
    """`output = base_cell's output + inputs`, which must have the same shape. The states are unchanged."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        outputs, states = unrolled(self.base_cell, steps, states, valid_length)
        shortcuts, add = steps.masked(valid_length), steps.F.elemwise_add
        if outputs.is_merged:
            return steps.holding(add(outputs.data, shortcuts.merged())), states
        return steps.holding(list(map(add, outputs.data, shortcuts.listed()))), states


class ZoneoutCell(ModifierCell):
    """In training, lets elements keep their previous values: `new = where(random < p, previous, new)`.

    `p` is `zoneout_outputs` for the output, which starts from zeros, and `zoneout_states` for each state.
    Shapes are those of `base_cell`. When taking single steps, call `reset()` before each sequence.
    """

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        super().__init__(base_cell)
        self._require_single_steps("zoneout")
        self.zoneout_outputs = _probability(self, "zoneout_outputs", zoneout_outputs)
        self.zoneout_states = _probability(self, "zoneout_states", zoneout_states)
        self._memory = SequenceMemory(self._title())

    def reset(self) -> None:
        super().reset()
        self._memory.clear()

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        output, next_states = self.base_cell(inputs, states)
        if rate := self.zoneout_outputs:
            previous = self._memory.recall("output", output)
            mask = _mask(F, rate, output)
            output = F.where(mask, output, F.zeros_like(output) if previous is None else previous)
            self._memory.keep("output", output)
        if rate := self.zoneout_states:
            pairs = zip(next_states, states, strict=True)
            next_states = [F.where(_mask(F, rate, new), new, old) for new, old in pairs]
        return output, next_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell!r})"


class VariationalDropoutCell(ModifierCell):
    """Dropout with masks that stay the same over a sequence.

        output, states = base_cell(inputs * input_mask, [h * state_mask, *other_states])
        output = output * output_mask

    Shapes are those of `base_cell`. When taking single steps, call `reset()` to get new masks.
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        if drop_states:
            self._require_single_steps("drop_states")
        self.drop_inputs = _probability(self, "drop_inputs", drop_inputs)
        self.drop_states = _probability(self, "drop_states", drop_states)
        self.drop_outputs = _probability(self, "drop_outputs", drop_outputs)
        self._memory = SequenceMemory(self._title())

    def reset(self) -> None:
        super().reset()
        self._memory.clear()

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        if self.drop_states and states:
            states = [self._dropped(F, "state", self.drop_states, states[0]), *states[1:]]
        output, states = self.base_cell(self._dropped(F, "input", self.drop_inputs, inputs), states)
        return self._dropped(F, "output", self.drop_outputs, output), states

    def _dropped(self, F: Any, name: str, rate: float, array: Any) -> Any:
        if not rate:
            return array
        mask = self._memory.recall(name, array)
        return array * (self._memory.keep(name, _mask(F, rate, array)) if mask is None else mask)

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        if self.drop_states:
            return super()._unroll(steps, states, valid_length)
        # The base cell gets the whole sequence, as a bidirectional one must.
        inputs = _dropped_over_time(steps, self.drop_inputs)
        outputs, states = unrolled(self.base_cell, inputs, states, valid_length)
        return _dropped_over_time(outputs.holding(outputs.merged()), self.drop_outputs), states

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"


def _mask(F: Any, rate: float, like: Any) -> Any:
    return F.Dropout(F.ones_like(like), p=rate)


def _dropped_over_time(steps: Steps, rate: float) -> Steps:
    return steps.holding(steps.F.Dropout(steps.merged(), p=rate, axes=(steps.time_axis,))) if rate else steps


def _probability(cell: RecurrentCell, option: str, rate: float) -> float:
    if not 0 <= rate <= 1:
        raise ArgumentError(f"{cell._title()} expects {option} between 0 and 1, but got {rate}.")
    return rate
