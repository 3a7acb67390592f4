"""The blocks that the Gluon script builds its models from."""

from typing import Any

from benchmarks import layers, quantized_models, transformer_models
from benchmarks.frameworks.gluon_package import gluon, nn, rnn


class MeanLoss(gluon.HybridBlock):
    """A network and its loss in one block, so that they are hybridized together."""

    def __init__(self, network: Any, loss: Any) -> None:
        super().__init__()
        self.network = network
        self.loss = loss

    def hybrid_forward(self, F: Any, inputs: Any, targets: Any) -> Any:
        return F.mean(self.loss(self.network(inputs), targets))


class Unrolled(gluon.HybridBlock):
    def __init__(self, cell: Any, steps: int) -> None:
        super().__init__()
        self.cell = cell
        self.steps = steps

    def hybrid_forward(self, F: Any, inputs: Any) -> Any:
        outputs, _ = self.cell.unroll(self.steps, inputs, layout="TNC", merge_outputs=True)
        return outputs


class NextWord(gluon.HybridBlock):
    def __init__(self, model: quantized_models.Generation) -> None:
        super().__init__()
        self.embedding = nn.Embedding(model.vocabulary, model.width)
        self.lstm = rnn.LSTM(model.width, model.layers, input_size=model.width)
        self.decoder = nn.Dense(model.vocabulary, in_units=model.width)

    def hybrid_forward(self, F: Any, token: Any, state: Any) -> tuple[Any, Any]:
        output, state = self.lstm(self.embedding(token), state)
        return self.decoder(output), state


class DecoderLayer(gluon.HybridBlock):
    """One token through a Transformer layer. Keys and values are (heads, length, width of a head)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.before_attention = nn.LayerNorm(in_channels=width)
        self.project = nn.Dense(3 * width, in_units=width)
        self.mix = nn.Dense(width, in_units=width)
        self.before_mlp = nn.LayerNorm(in_channels=width)
        self.expand = nn.Dense(4 * width, activation="relu", in_units=width)
        self.contract = nn.Dense(width, in_units=4 * width)

    def hybrid_forward(self, F: Any, x: Any, keys: Any, values: Any) -> tuple[Any, Any, Any]:
        projected = self.project(self.before_attention(x)).reshape((3 * self.heads, 1, self.head_width))
        query, key, value = F.split(projected, num_outputs=3, axis=0)
        keys, values = F.concat(keys, key, dim=1), F.concat(values, value, dim=1)
        weights = F.softmax(F.batch_dot(query, keys, transpose_b=True) * self.head_width**-0.5)
        x = x + self.mix(F.batch_dot(weights, values).reshape((1, -1)))
        return x + self.contract(self.expand(self.before_mlp(x))), keys, values


class CausalLayer(gluon.HybridBlock):
    """A Transformer layer over (batch, steps, width), with attention written by hand."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.before_attention = nn.LayerNorm(in_channels=width)
        self.project = nn.Dense(3 * width, flatten=False, in_units=width)
        self.mix = nn.Dense(width, flatten=False, in_units=width)
        self.before_mlp = nn.LayerNorm(in_channels=width)
        self.expand = nn.Dense(4 * width, flatten=False, in_units=width)
        self.activation = nn.GELU()
        self.contract = nn.Dense(width, flatten=False, in_units=4 * width)

    def hybrid_forward(self, F: Any, x: Any, mask: Any) -> Any:
        query, key, value = (
            part.reshape((0, 0, self.heads, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
            for part in F.split(self.project(self.before_attention(x)), num_outputs=3, axis=2)
        )
        scores = F.batch_dot(query, key, transpose_b=True) * self.head_width**-0.5
        mixed = F.batch_dot(F.softmax(F.broadcast_add(scores, mask)), value)
        mixed = mixed.reshape((-4, -1, self.heads, 0, 0)).transpose((0, 2, 1, 3)).reshape((0, 0, -3))
        x = x + self.mix(mixed)
        return x + self.contract(self.activation(self.expand(self.before_mlp(x))))


class Gpt(gluon.HybridBlock):
    def __init__(self, model: transformer_models.Gpt) -> None:
        super().__init__()
        self.steps = model.steps
        self.positions = self.params.get("positions", shape=(1, model.steps, model.width))
        self.embedding = nn.Embedding(model.vocabulary, model.width)
        self.layers = nn.HybridSequential()
        self.layers.add(*(CausalLayer(model.width, model.heads) for _ in range(model.layers)))
        self.norm = nn.LayerNorm(in_channels=model.width)
        self.decoder = nn.Dense(model.vocabulary, in_units=model.width)

    def hybrid_forward(self, F: Any, tokens: Any, positions: Any) -> Any:
        steps = F.arange(self.steps)
        mask = F.broadcast_lesser(steps.reshape((1, -1, 1)), steps.reshape((1, 1, -1))) * -1e9
        x = F.broadcast_add(self.embedding(tokens), positions)
        for layer in self.layers:
            x = layer(x, mask)
        return self.decoder(self.norm(x).reshape((-3, 0)))


class PeepholeCell(rnn.HybridRecurrentCell):
    """An LSTM cell whose gates also see the cell state, as a user would write it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.input_peephole = self.params.get("input_peephole", shape=(1, width))
        self.forget_peephole = self.params.get("forget_peephole", shape=(1, width))
        self.output_peephole = self.params.get("output_peephole", shape=(1, width))
        self.input_weight = self.params.get("input_weight", shape=(4 * width, width))
        self.input_bias = self.params.get("input_bias", shape=(4 * width,))
        self.hidden_weight = self.params.get("hidden_weight", shape=(4 * width, width))
        self.hidden_bias = self.params.get("hidden_bias", shape=(4 * width,))

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [{"shape": (batch_size, self.width), "__layout__": "NC"} for _ in range(2)]

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        input_peephole: Any,
        forget_peephole: Any,
        output_peephole: Any,
        input_weight: Any,
        input_bias: Any,
        hidden_weight: Any,
        hidden_bias: Any,
    ) -> tuple[Any, list[Any]]:
        hidden, cell = states
        from_input = F.FullyConnected(inputs, input_weight, input_bias, num_hidden=4 * self.width)
        from_hidden = F.FullyConnected(hidden, hidden_weight, hidden_bias, num_hidden=4 * self.width)
        input_gate, forget_gate, candidate, output_gate = F.split(
            from_input + from_hidden, num_outputs=4, axis=1
        )
        input_gate = F.sigmoid(input_gate + F.broadcast_mul(cell, input_peephole))
        forget_gate = F.sigmoid(forget_gate + F.broadcast_mul(cell, forget_peephole))
        cell = forget_gate * cell + input_gate * F.tanh(candidate)
        hidden = F.sigmoid(output_gate + F.broadcast_mul(cell, output_peephole)) * F.tanh(cell)
        return hidden, [hidden, cell]


def generator_block(layer: layers.Layer) -> Any:
    match layer:
        case layers.Deconvolution(inputs, outputs, kernel, stride, padding):
            return nn.Conv2DTranspose(outputs, kernel, stride, padding, use_bias=False, in_channels=inputs)
        case layers.BatchNorm(channels):
            return nn.BatchNorm(in_channels=channels)
        case layers.Activation(kind):
            return nn.Activation(kind)
    raise NotImplementedError(f"The Gluon script has no block for {layer}.")
