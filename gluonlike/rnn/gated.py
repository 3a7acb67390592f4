"""The Elman, LSTM and GRU formulas, which dense and convolutional cells share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from gluonlike.core.types import Shape
from gluonlike.nn.initializer import InitializerLike
from gluonlike.rnn.cell import HybridRecurrentCell
from gluonlike.rnn.states import check_states, peek_shape


class GatedCell(HybridRecurrentCell):
    """A cell whose step is two linear maps, of the input and of the state, and a formula that joins them.

    A concrete cell inherits `_product` from one base and `_advance` from another.
    """

    _gates: ClassVar[int]
    _state_count: ClassVar[int] = 1
    _channel_axis = 1
    _activation: Any = "tanh"

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, i2h_weight: Any, h2h_weight: Any, i2h_bias: Any, h2h_bias: Any
    ) -> tuple[Any, list[Any]]:
        shape = peek_shape(inputs)
        batch = shape[0] if shape else None
        check_states(states, self.state_info(batch or 0), batch)
        from_input = self._product(F, "i2h", inputs, i2h_weight, i2h_bias)
        from_state = self._product(F, "h2h", states[0], h2h_weight, h2h_bias)
        states = self._advance(F, from_input, from_state, states)
        return states[0], states

    def _product(self, F: Any, kind: str, data: Any, weight: Any, bias: Any) -> Any:
        """All gates' values, side by side on the channel axis. `kind` is "i2h" or "h2h"."""
        raise NotImplementedError

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        """The next states. The first is also the output."""
        raise NotImplementedError

    def _add_parameters(self, parameters: Mapping[str, tuple[Shape, "InitializerLike | None"]]) -> None:
        for name, (shape, init) in parameters.items():
            setattr(self, name, self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def _node(self, name: str) -> str:
        return f"t{self._counter}_{name}"

    def _split(self, F: Any, gates: Any, name: str) -> Any:
        return F.SliceChannel(gates, num_outputs=self._gates, axis=self._channel_axis, name=self._node(name))

    def _activate(self, F: Any, activation: Any, data: Any, name: str) -> Any:
        return self._get_activation(F, data, activation, name=self._node(name))

    def _add(self, F: Any, left: Any, right: Any, name: str) -> Any:
        return F.elemwise_add(left, right, name=self._node(name))

    def _multiply(self, F: Any, left: Any, right: Any, name: str) -> Any:
        return F.elemwise_mul(left, right, name=self._node(name))


class ElmanFormula(GatedCell):
    _gates = 1

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        return [self._activate(F, self._activation, self._add(F, from_input, from_state, "plus0"), "out")]


class LSTMFormula(GatedCell):
    _gates, _state_count = 4, 2
    _recurrent_activation: Any = "sigmoid"
    _hidden_name = "out"

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        gates = self._split(F, self._add(F, from_input, from_state, "plus0"), "slice")
        write = self._activate(F, self._recurrent_activation, gates[0], "i")
        keep = self._activate(F, self._recurrent_activation, gates[1], "f")
        candidate = self._activate(F, self._activation, gates[2], "c")
        read = self._activate(F, self._recurrent_activation, gates[3], "o")
        kept, written = (
            self._multiply(F, keep, states[1], "mul0"),
            self._multiply(F, write, candidate, "mul1"),
        )
        memory = self._add(F, kept, written, "state")
        squashed = self._activate(F, self._activation, memory, "activation0")
        return [self._multiply(F, read, squashed, self._hidden_name), memory]


class GRUFormula(GatedCell):
    _gates = 3

    def _advance(self, F: Any, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        seen, recalled = self._split(F, from_input, "i2h_slice"), self._split(F, from_state, "h2h_slice")
        reset = self._activate(F, "sigmoid", self._add(F, seen[0], recalled[0], "plus0"), "r_act")
        update = self._activate(F, "sigmoid", self._add(F, seen[1], recalled[1], "plus1"), "z_act")
        total = self._add(F, seen[2], self._multiply(F, reset, recalled[2], "mul0"), "plus2")
        candidate = self._activate(F, self._activation, total, "h_act")
        share = F._internal._rminus_scalar(update, scalar=1, name=self._node("minus0"))
        written = self._multiply(F, share, candidate, "mul1")
        return [self._add(F, written, self._multiply(F, update, states[0], "mul20"), "out")]
