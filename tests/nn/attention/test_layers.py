"""MultiHeadAttention's cache, export and errors, and RMSNorm's range."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError, ShapeError
from tests.compiler.support import families_of
from tests.rnn.recording import seeded

X, MEMORY = nd.array(seeded("x", (2, 20, 6))), nd.array(seeded("memory", (2, 9, 5)))


def attention(hybridize=False, **options):
    layer = nn.MultiHeadAttention(8, 2, **options)
    layer.initialize(mx.init.Normal(0.7))
    layer.hybridize(hybridize)
    return layer


def assert_close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual.asnumpy(), expected.asnumpy(), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("memory", [None, MEMORY], ids=["self", "memory"])
def test_a_cache_gives_what_one_call_on_the_whole_sequence_does(memory, hybridize):
    layer, cache, outputs = attention(hybridize, causal=memory is None), [], []
    for start, end in (0, 4), (4, 7), *zip(range(7, 20), range(8, 21), strict=True):
        output, cache = layer(X[:, start:end], memory, cache=cache)
        outputs.append(output)
    if hybridize:
        assert {family.scope.pinned_by for family in families_of(layer)} <= {None}
    assert [each.shape for each in cache] == [(2, 2, 20 if memory is None else 9, 4)] * 2
    assert_close(nd.concat(*outputs, dim=1), layer(X, memory))


def test_dropout_acts_only_in_training():
    layer, plain = attention(dropout=0.5), attention()
    layer(X), plain(X)
    for ours, theirs in zip(layer.collect_params().values(), plain.collect_params().values(), strict=True):
        theirs.set_data(ours.data())
    assert_close(layer(X), plain(X))
    with autograd.train_mode():
        assert (layer(X) - plain(X)).abs().mean().asscalar() > 0.1


class Decoder(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.norm, self.attention = nn.RMSNorm(epsilon=0.1), nn.MultiHeadAttention(8, 2, 0.1, causal=True)

    def hybrid_forward(self, F, x, mask):
        return self.attention(self.norm(x), mask=mask)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float16", 3e-2)])
def test_an_export_serves_other_lengths(dtype, tolerance, tmp_path):
    net, mask = Decoder(), nd.array(seeded("mask", (2, 1, 20)) > 0)
    mask[0, 0, 0] = 0
    net.cast(dtype)
    net.initialize(mx.init.Normal(0.5))
    net.hybridize()
    net(X[:, :7].astype(dtype), mask[:, :, :7])
    net.export(str(tmp_path / "net"))
    loaded = nn.SymbolBlock.imports(
        str(tmp_path / "net-symbol.json"), ["data0", "data1"], str(tmp_path / "net-0000.params")
    )
    assert_close(loaded(X.astype(dtype), mask), net(X.astype(dtype), mask), tolerance)


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match="8 units among 3 heads"):
        nn.MultiHeadAttention(8, 3)
    with pytest.raises(ArgumentError, match="takes no memory"):
        attention(causal=True)(X, MEMORY)
    with pytest.raises(ArgumentError, match="as cache"):
        attention()(X, cache=X)
    for hybridize in False, True:
        with pytest.raises(
            ShapeError, match=r"mask of shape \(batch, queries or 1, keys\), but got \(2, 20\)"
        ):
            attention(hybridize)(X, mask=nd.ones((2, 20)))


@pytest.mark.parametrize(("dtype", "size"), [("float32", 1e30), ("float16", 6e3)])
def test_rms_norm_does_not_overflow(dtype, size):
    layer = nn.RMSNorm()
    layer.cast(dtype)
    layer.initialize()
    assert_close(layer(nd.array([[size, -7 * size]], dtype=dtype)), nd.array([[0.2, -1.4]]), 1e-3)
