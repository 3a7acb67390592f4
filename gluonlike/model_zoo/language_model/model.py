"""The network."""

from typing import Any

from gluonlike import nn, rnn
from gluonlike.model_zoo.language_model.settings import Architecture
from gluonlike.nn.initializer import Uniform


class WordLanguageModel(nn.HybridBlock):
    """Embedding, dropout, recurrent layers, dropout and a linear decoder.

    `model(tokens, state)` maps indices of shape (steps, batch) to scores for each next token, of shape
    (steps, batch, vocabulary_size), and the state after them. `begin_state` gives the first state.
    """

    def __init__(self, vocabulary_size: int, architecture: Architecture | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.architecture = architecture = architecture or Architecture()
        uniform = Uniform(0.1)
        with self.name_scope():
            self.embedding = nn.Embedding(
                vocabulary_size, architecture.embedding_size, weight_initializer=uniform, prefix="embedding_"
            )
            self.dropout = nn.Dropout(architecture.dropout)
            self.recurrent = _recurrent_layers(architecture)
            self.decoder = nn.Dense(
                vocabulary_size,
                flatten=False,
                in_units=architecture.hidden_size,
                weight_initializer=uniform,
                prefix="decoder_",
                params=self.embedding.params if architecture.tied else None,
            )

    def begin_state(self, batch_size: int, **kwargs: Any) -> list[Any]:
        """The state before any token. Options such as `ctx` go to `nd.zeros`."""
        return self.recurrent.begin_state(batch_size, **kwargs)

    def forward(self, tokens: Any, state: list[Any]) -> tuple[Any, list[Any]]:
        outputs, state = self.recurrent(self.dropout(self.embedding(tokens)), state)
        return self.decoder(self.dropout(outputs)), state


def _recurrent_layers(architecture: Architecture) -> rnn.LSTM | rnn.GRU | rnn.RNN:
    uniform = Uniform(architecture.hidden_size**-0.5)
    options: dict[str, Any] = {
        "hidden_size": architecture.hidden_size,
        "num_layers": architecture.layers,
        "dropout": architecture.dropout,
        "input_size": architecture.embedding_size,
        "i2h_weight_initializer": uniform,
        "h2h_weight_initializer": uniform,
        "i2h_bias_initializer": uniform,
        "h2h_bias_initializer": uniform,
        "prefix": "recurrent_",
    }
    if architecture.cell == "lstm":
        return rnn.LSTM(**options)
    if architecture.cell == "gru":
        return rnn.GRU(**options)
    return rnn.RNN(activation=architecture.cell.removeprefix("rnn_"), **options)
