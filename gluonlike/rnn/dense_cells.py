"""Fully connected recurrent cells: Elman, LSTM and GRU."""

from typing import Any

from gluonlike.nn import Parameter, ParameterDict
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.base import positive
from gluonlike.rnn.gated import ElmanFormula, GatedCell, GRUFormula, LSTMFormula
from gluonlike.rnn.states import StateInfo


class _DenseCell(GatedCell):
    i2h_weight: Parameter
    h2h_weight: Parameter
    i2h_bias: Parameter
    h2h_bias: Parameter

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = positive(self, "hidden_size", hidden_size), input_size
        rows = self._gates * hidden_size
        weights = {
            "i2h_weight": ((rows, input_size), i2h_weight_initializer),
            "h2h_weight": ((rows, self._state_sizes()[0]), h2h_weight_initializer),
        }
        biases = {"i2h_bias": ((rows,), i2h_bias_initializer), "h2h_bias": ((rows,), h2h_bias_initializer)}
        self._add_parameters(weights | self._further_weights() | biases)

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in self._state_sizes()]

    def _state_sizes(self) -> list[int]:
        return [self._hidden_size] * self._state_count

    def _further_weights(self) -> dict[str, Any]:
        return {}

    def _product(self, F: Any, kind: str, data: Any, weight: Any, bias: Any) -> Any:
        rows = self._gates * self._hidden_size
        return F.FullyConnected(data, weight, bias, num_hidden=rows, name=self._node(kind))

    def _describe(self, more: str = "") -> str:
        rows, features = self.i2h_weight.shape
        return f"{type(self).__name__}({features or None} -> {rows}{more})"

    def __repr__(self) -> str:
        return self._describe()


class RNNCell(_DenseCell, ElmanFormula):
    """One Elman step: `h' = activation(W x + b + U h + d)`, where `activation` is a name or a block.

    `cell(x, [h])` gives `h', [h']`, for `x` of (batch, input_size) and `h` of (batch, hidden_size).
    An `input_size` of 0 is inferred at the first call.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            hidden_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            input_size,
            prefix,
            params,
        )
        self._activation = activation

    def _alias(self) -> str:
        return "rnn"

    def __repr__(self) -> str:
        return self._describe(f", {self._activation}")


class LSTMCell(_DenseCell, LSTMFormula):
    """One step of long short-term memory.

        i, f, g, o = split(W x + b + U h + d)
        c' = recurrent_activation(f) * c + recurrent_activation(i) * activation(g)
        h' = recurrent_activation(o) * activation(c')

    `cell(x, [h, c])` gives `h', [h', c']`, for `x` of (batch, input_size) and states of
    (batch, hidden_size). An `input_size` of 0 is inferred at the first call.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(
            hidden_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            input_size,
            prefix,
            params,
        )
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def _alias(self) -> str:
        return "lstm"


class GRUCell(_DenseCell, GRUFormula):
    """One step of gated recurrent units.

        r = sigmoid(Wr x + br + Ur h + dr)
        z = sigmoid(Wz x + bz + Uz h + dz)
        n = tanh(Wn x + bn + r * (Un h + dn))
        h' = (1 - z) * n + z * h

    `cell(x, [h])` gives `h', [h']`, for `x` of (batch, input_size) and `h` of (batch, hidden_size).
    An `input_size` of 0 is inferred at the first call.
    """

    def _alias(self) -> str:
        return "gru"


class LSTMPCell(_DenseCell, LSTMFormula):
    """An `LSTMCell` whose output is projected: `h' = R (sigmoid(o) * tanh(c'))`.

    `cell(x, [h, c])` gives `h', [h', c']`, for `x` of (batch, input_size), `h` of (batch, projection_size)
    and `c` of (batch, hidden_size).
    """

    h2r_weight: Parameter
    _hidden_name = "hidden"

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        h2r_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        self._projection_size, self._h2r_weight_initializer = projection_size, h2r_weight_initializer
        super().__init__(
            hidden_size,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            input_size,
            prefix,
            params,
        )
        positive(self, "projection_size", projection_size)

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, inputs: Any, states: Any, h2r_weight: Any, **weights: Any
    ) -> tuple[Any, list[Any]]:
        hidden, (_, memory) = super().hybrid_forward(F, inputs, states, **weights)
        projected = F.FullyConnected(
            hidden, h2r_weight, num_hidden=self._projection_size, no_bias=True, name=self._node("out")
        )
        return projected, [projected, memory]

    def _state_sizes(self) -> list[int]:
        return [self._projection_size, self._hidden_size]

    def _further_weights(self) -> dict[str, Any]:
        return {"h2r_weight": ((self._projection_size, self._hidden_size), self._h2r_weight_initializer)}

    def _alias(self) -> str:
        return "lstmp"

    def __repr__(self) -> str:
        return self._describe(f" -> {self._projection_size}")
