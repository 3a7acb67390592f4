"""The fused layers: Elman, LSTM and GRU networks over whole sequences."""

from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.nn.initializer import InitializerLike
from gluonlike.rnn.fused import FusedLayer


class RNN(FusedLayer):
    """Elman layers: `h' = activation(W x + b + U h + d)`, where `activation` is "relu" or "tanh".

    `layer(inputs)` maps (time, batch, input_size) to (time, batch, directions * hidden_size); with
    `layout="NTC"` the batch comes first. `layer(inputs, [h])` also returns the last `[h]`, of shape
    (num_layers * directions, batch, hidden_size). An `input_size` of 0 is inferred at the first call.

    `dropout` acts between layers. With `use_sequence_length=True`, the call takes a `sequence_length` of
    shape (batch,): each sequence runs as if it were alone, and its outputs beyond its length are zero.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ArgumentError(f"RNN expects the activation 'relu' or 'tanh', but got {activation!r}.")
        initializers = {
            "i2h_weight": i2h_weight_initializer,
            "h2h_weight": h2h_weight_initializer,
            "i2h_bias": i2h_bias_initializer,
            "h2h_bias": h2h_bias_initializer,
        }
        super().__init__(
            "rnn_relu" if activation == "relu" else "rnn_tanh",
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            initializers,
            dtype,
            **kwargs,
        )


class LSTM(FusedLayer):
    """Long short-term memory layers.

        i, f, g, o = split(W x + b + U h + d)
        c' = sigmoid(f) * c + sigmoid(i) * tanh(g)
        h' = sigmoid(o) * tanh(c')

    `layer(inputs)` maps (time, batch, input_size) to (time, batch, directions * hidden_size); with
    `layout="NTC"` the batch comes first. `layer(inputs, [h, c])` also returns the last `[h, c]`, each of
    shape (num_layers * directions, batch, hidden_size). `RNN` describes dropout and sequence lengths.

    With `projection_size`, a further matrix maps `h'`, and so the outputs, to that size. `state_clip_min`
    and `state_clip_max` bound `c'`, and `state_clip_nan` makes the clipping turn NaN into the minimum.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: "InitializerLike | None" = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        initializers = {
            "i2h_weight": i2h_weight_initializer,
            "h2h_weight": h2h_weight_initializer,
            "i2h_bias": i2h_bias_initializer,
            "h2h_bias": h2h_bias_initializer,
            "h2r_weight": h2r_weight_initializer,
        }
        options = _clipping(state_clip_min, state_clip_max, state_clip_nan)
        if projection_size:
            if not hasattr(projection_size, "__index__") or projection_size < 0:
                raise ArgumentError(f"LSTM expects a positive projection_size, but got {projection_size!r}.")
            options["projection_size"] = int(projection_size)
        super().__init__(
            "lstm",
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            initializers,
            dtype,
            lstm_options=options,
            **kwargs,
        )


class GRU(FusedLayer):
    """Layers of gated recurrent units.

        r = sigmoid(Wr x + br + Ur h + dr)
        z = sigmoid(Wz x + bz + Uz h + dz)
        n = tanh(Wn x + bn + r * (Un h + dn))
        h' = (1 - z) * n + z * h

    `layer(inputs)` maps (time, batch, input_size) to (time, batch, directions * hidden_size); with
    `layout="NTC"` the batch comes first. `layer(inputs, [h])` also returns the last `[h]`, of shape
    (num_layers * directions, batch, hidden_size). `RNN` describes dropout and sequence lengths.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        initializers = {
            "i2h_weight": i2h_weight_initializer,
            "h2h_weight": h2h_weight_initializer,
            "i2h_bias": i2h_bias_initializer,
            "h2h_bias": h2h_bias_initializer,
        }
        super().__init__(
            "gru",
            hidden_size,
            num_layers,
            layout,
            dropout,
            bidirectional,
            input_size,
            initializers,
            dtype,
            **kwargs,
        )


def _clipping(low: float | None, high: float | None, clip_nan: bool) -> dict[str, Any]:
    """The operator's options for these bounds on the cell state."""
    if low is None and high is None and not clip_nan:
        return {}
    if low is None or high is None or not low <= high:
        raise ArgumentError(
            f"To clip its state, LSTM expects state_clip_min <= state_clip_max, but got {low} and {high}."
        )
    return {
        "lstm_state_clip_min": float(low),
        "lstm_state_clip_max": float(high),
        "lstm_state_clip_nan": bool(clip_nan),
    }
