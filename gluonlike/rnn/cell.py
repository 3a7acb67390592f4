"""The bases of recurrent cells."""

from collections.abc import Callable
from typing import Any

from gluonlike import nd
from gluonlike.core.types import FLOAT32
from gluonlike.errors import MXNetError
from gluonlike.nn import Block, HybridBlock, ParameterDict
from gluonlike.nn.remedies import name_block
from gluonlike.rnn.states import StateInfo, with_batch_of
from gluonlike.rnn.steps import Steps


class RecurrentCell(Block):
    """One step of a recurrence: `output, states = cell(inputs, states)`, with the batch on axis 0.

    A subclass defines `state_info` and `forward(inputs, states)`. If it keeps anything from one step to
    the next outside `states`, it also extends `reset`.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._counter = -1
        """The number of the current step, for the names of graph nodes."""
        self._init_counter = -1

    def reset(self) -> None:
        """Prepare for a new sequence. `unroll` does so itself."""
        self._counter = self._init_counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """Per state, a dict with its `shape` and its `__layout__`."""
        if (parts := self._parts()) is None:
            raise NotImplementedError(f"{type(self).__name__} must define state_info().")
        return [info for part in parts for info in part.state_info(batch_size)]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """The states before the first step. `func` makes each from its `state_info` and `kwargs`.

        They have the element type of the parameters, unless `dtype` says otherwise.
        """
        if (parts := self._parts()) is not None:
            return [
                state
                for part in parts
                for state in part.begin_state(batch_size=batch_size, func=func, **kwargs)
            ]
        dtypes = (parameter.dtype for block in self._walk() for parameter in block._reg_params.values())
        defaults = {} if (dtype := next(dtypes, FLOAT32)) == FLOAT32 else {"dtype": dtype}
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self.prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **defaults | (info or {}) | kwargs))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Run `length` steps from `begin_state`, by default zeros. Returns the outputs and the last states.

        `inputs` is one array in `layout`, or a list with an array per step. The outputs are one array if
        `merge_outputs` is true, a list if it is false, and whichever costs less if it is None.

        `valid_length`, of shape (batch,), tells where each sequence ends. Its outputs are zero from there
        on, and its states are those after its last step.
        """
        self.reset()
        try:
            steps = Steps(inputs, length, layout)
            states = self._zero_states(steps) if begin_state is None else begin_state
            outputs, states = self._unroll(steps, states, valid_length)
        except MXNetError as error:
            name_block(error, self._title())
            raise
        return outputs.in_form(merge_outputs), states

    def _unroll(self, steps: Steps, states: Any, valid_length: Any) -> tuple[Steps, list[Any]]:
        states = _with_batch(steps.sample, steps.batch_axis, states)
        outputs, history = [], [states]
        # Unmasked, a NaN in the padding would reach the gradients of the weights.
        for inputs in steps.masked(valid_length).listed():
            output, states = self(inputs, states)
            outputs.append(output)
            history.append(states)
        if valid_length is not None:
            F = steps.F
            states = [
                F.SequenceLast(F.stack(*values, axis=0), valid_length + 1, use_sequence_length=True)
                for values in zip(*history, strict=True)
            ]
        return steps.holding(outputs).masked(valid_length), states

    def _zero_states(self, steps: Steps) -> list[Any]:
        is_open = steps.F is not nd and (self._begins_with_constants() or not steps.sample._is_typed)
        # A graph that leaves the batch size open serves every batch size.
        batch_size = 0 if is_open else steps.sample.shape[steps.batch_axis]
        with steps.sample.context:
            return self.begin_state(batch_size=batch_size, func=steps.F.zeros)

    def _begins_with_constants(self) -> bool:
        cells = (block for block in self._walk() if isinstance(block, RecurrentCell))
        return all(cell._begins_as_usual() for cell in cells)

    def _begins_as_usual(self) -> bool:
        return type(self).begin_state is RecurrentCell.begin_state

    def _parts(self) -> "list[RecurrentCell] | None":
        """For a cell that is made of other cells, those whose states it joins into its own."""
        return None

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._counter += 1
        if len(args) > 1:
            args = args[0], _with_batch(args[0], 0, args[1]), *args[2:]
        return super()._call(args, kwargs)

    def _get_activation(self, F: Any, inputs: Any, activation: Any, name: str | None = None) -> Any:
        """Apply a block, or the activation with that name."""
        if not isinstance(activation, str):
            return activation(inputs)
        return F.Activation(inputs, act_type=activation, name=name)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that can be compiled. A subclass defines `state_info` and `hybrid_forward(F, inputs, states)`.

    `hybridize()` on the cell compiles one step. To compile a whole sequence, call `unroll` in a hybridized
    block.
    """

    @property
    def _active(self) -> bool:
        # A compiled step would start afresh at each call, so a cell with something to reset runs as it is
        # written, around its compiled children.
        return self._is_hybridized and all(
            type(block).reset is RecurrentCell.reset
            for block in self._walk()
            if isinstance(block, RecurrentCell)
        )

    @_active.setter
    def _active(self, active: bool) -> None:
        self._is_hybridized = active


def _with_batch(inputs: Any, axis: int, states: Any) -> Any:
    return [with_batch_of(inputs, axis, state) for state in states] if isinstance(states, list) else states
