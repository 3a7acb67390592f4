"""Exporting a block, and holding the file to the block in ONNX Runtime."""

import numpy as np
import onnx

from gluonlike import nd, nn
from gluonlike.core.tree import arrays_in
from gluonlike.formats.onnx.runtime import Session


def normal(*shape):
    return nd.array(np.random.default_rng(shape).standard_normal(shape))


class Function(nn.HybridBlock):
    """`function(F, *inputs)`, which may use the layers that follow it."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function = function
        for layer in layers:
            self.register_child(layer)

    def hybrid_forward(self, F, *inputs):
        return self.function(F, *inputs)


class Exported(Session):
    """A file that has passed ONNX's checker."""

    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        super().__init__(path, threads=1)
        self.path = path

    @property
    def model(self):
        return onnx.load(self.path, load_external_data=False)

    @property
    def operators(self):
        return [node.op_type for node in self.model.graph.node]

    @property
    def metadata(self):
        return {entry.key: entry.value for entry in self.model.metadata_props}

    @property
    def shapes(self):
        """Of the inputs, with None for each dynamic size."""
        return [tuple(n if isinstance(n, int) else None for n in shape) for shape in self.inputs.values()]

    def run(self, *inputs):
        return self(*(array.asnumpy() for array in arrays_in(inputs)))

    def assert_matches(self, block, *inputs, tolerance=1e-4):
        """`tolerance` is relative to the largest magnitude in each output."""
        for theirs, ours in zip(self.run(*inputs), arrays_in(block(*inputs)), strict=True):
            ours = ours.asnumpy()
            assert np.isfinite(ours).all()
            assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
            np.testing.assert_allclose(theirs, ours, rtol=0, atol=tolerance * float(abs(ours).max(initial=0)))


def exported(folder, block, *inputs, **options):
    block.export_onnx(folder / "model.onnx", *inputs, **options)
    return Exported(folder / "model.onnx")


class Transformer(nn.HybridBlock):
    """A causal encoder of (batch, length) tokens, written as users do: its code reads shapes."""

    def __init__(self, vocabulary=20, width=16, heads=2, longest=64, layers=2):
        super().__init__()
        self.heads = heads
        self.embedding = nn.Embedding(vocabulary, width)
        self.positions = self.params.get("positions", shape=(longest, width))
        self.layers = nn.HybridSequential()
        for _ in range(layers):
            layer = nn.HybridSequential()
            layer.add(nn.LayerNorm(), *(nn.Dense(n, flatten=False) for n in (3 * width, width)))
            layer.add(nn.LayerNorm(), nn.Dense(4 * width, flatten=False), nn.GELU())
            layer.add(nn.Dense(width, flatten=False))
            self.layers.add(layer)
        self.decoder = nn.Dense(vocabulary, flatten=False)

    def hybrid_forward(self, F, tokens, positions):
        batch, length = tokens.shape
        x = self.embedding(tokens) + positions[:length]
        times = F.arange(length)
        mask = F.broadcast_lesser(times.reshape((-1, 1)), times.reshape((1, -1))) * -1e9
        for before, project, mix, *perceptron in self.layers:
            by_head = (
                project(before(x)).reshape((batch, length, 3, self.heads, -1)).transpose((2, 0, 3, 1, 4))
            )
            query, key, value = (by_head[part].reshape((batch * self.heads, length, -1)) for part in range(3))
            scores = F.batch_dot(F.contrib.div_sqrt_dim(query), key, transpose_b=True) + mask
            mixed = F.batch_dot(F.softmax(scores), value).reshape((batch, self.heads, length, -1))
            x = hidden = x + mix(mixed.swapaxes(1, 2).reshape((batch, length, -1)))
            for layer in perceptron:
                hidden = layer(hidden)
            x = x + hidden
        return self.decoder(x)
