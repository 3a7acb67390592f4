"""Graphs of less usual shapes, against their float originals."""

import re

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn, rnn
from gluonlike.contrib.quantization import layer_errors, quantize_net
from tests.quantization.networks import dense, images, relative_error


class Wired(nn.HybridBlock):
    """Computes `wiring(self, F, *inputs)` with the given layers as its attributes."""

    def __init__(self, wiring, **layers):
        super().__init__(prefix="")
        self.wiring = wiring
        for name, layer in layers.items():
            setattr(self, name, layer)
        mx.random.seed(0)
        self.initialize(mx.init.Xavier(magnitude=6), force_reinit=True)

    def hybrid_forward(self, F, *inputs):
        return self.wiring(self, F, *inputs)


def calibrated(net, batch, **options):
    net(batch)
    return quantize_net(net, calib_data=batch, calib_mode="naive", **options)


def operators(block):
    return [node.op.name for node in block._graph.nodes]


def test_a_folded_normalization_keeps_its_relu():
    net = Wired(lambda s, F, x: s.norm(s.conv(x)), conv=nn.Conv2D(4, 3), norm=nn.BatchNormReLU())
    quantized = calibrated(net, images(2))
    assert operators(quantized) == ["_contrib_int8_encode", "_contrib_int8_convolution", "relu"]
    assert relative_error(quantized(images(2)), net(images(2))) < 0.02


def test_each_call_of_a_layer_has_its_own_name():
    net = Wired(
        lambda s, F, x: s.norm(s.conv(s.norm(s.conv(x))).tanh()),
        conv=nn.Conv2D(3, 3, prefix="conv_"),
        norm=nn.BatchNorm(gamma_initializer=mx.init.Constant(3)),
    )
    report = layer_errors(net, calibrated(net, images(2)), images(2))
    assert [(layer.name, layer.own < 0.02) for layer in report] == [("conv_fwd", True), ("conv_fwd#2", True)]
    partly = calibrated(net, images(2), exclude_layers=["conv_fwd#2"])
    assert [name for name in operators(partly) if "onv" in name] == [
        "_contrib_int8_convolution",
        "Convolution",
    ]
    for every_call in {"exclude_layers": ["conv_fwd"]}, {"exclude_layers_match": ["v_fwd$"]}:
        with pytest.raises(mx.MXNetError, match="nothing to quantize"):
            calibrated(net, images(2), **every_call)


def test_excluding_an_operator_spares_another_of_the_same_name():
    net = Wired(lambda s, F, x: s.dense(F.tanh(x, name="same_fwd")), dense=nn.Dense(2, prefix="same_"))
    assert "_contrib_int8_dense" in operators(calibrated(net, images(2), exclude_operators=["tanh"]))


def test_mxnets_name_for_a_residual_addition_keeps_it_in_float():
    net = Wired(lambda s, F, x: x + 0 * s.conv(x), conv=nn.Conv2D(3, 1))
    quantized = calibrated(net, images(2), exclude_operators=["elemwise_add"])
    assert relative_error(quantized(images(2)), images(2)) == 0


def test_outputs_and_excluded_layers_do_not_read_the_codes_of_a_neighbour():
    def wiring(self, F, x):
        features = F.flatten(F.Pooling(x, kernel=(2, 2)))
        return features, self.exact(features), self.rounded(features)

    net = Wired(wiring, exact=nn.Dense(2, prefix="exact_"), rounded=nn.Dense(2))
    quantized = calibrated(net, images(2), exclude_layers="exact_fwd")
    features, exact, rounded = map(relative_error, quantized(images(2)), net(images(2)))
    assert max(features, exact) < 1e-5 < rounded < 0.03


def test_nested_concatenations_and_their_pooled_parts_are_in_8_bits():
    def wiring(self, F, x):
        pooled = F.Pooling(x, kernel=(3, 3), pad=(1, 1))
        return self.last(F.concat(F.concat(self.a(x).relu(), self.b(x).relu()), pooled))

    net = Wired(wiring, a=nn.Conv2D(16, 1), b=nn.Conv2D(16, 1), last=nn.Conv2D(16, 1))
    quantized = calibrated(net, images(2))
    assert relative_error(quantized(images(2)), net(images(2))) < 0.03
    assert set(re.findall(r": (\w+)\[.* = .*(?:pool|join)\w*[(\]]", quantized.explain())) == {"uint8"}


@pytest.mark.parametrize("mode", ["none", "naive"])
def test_the_steps_of_an_unrolled_cell_share_their_arrays(mode):
    net = Wired(lambda s, F, x: s.cell.unroll(6, x, merge_outputs=True)[0], cell=rnn.LSTMCell(8))
    batch = nd.random.normal(shape=(2, 6, 5))
    expected, quantized = net(batch), quantize_net(net, calib_data=batch, calib_mode=mode)
    assert relative_error(quantized(batch), expected) < 0.03
    assert len(quantized.collect_params()) == 2 * len(["weight", "scale", "bias"])


def test_the_calls_of_a_layer_may_differ_in_magnitude():
    net = Wired(lambda s, F, x: F.concat(s.dense(x * 1e-30), s.dense(x * 1e20)), dense=dense([[1]]))
    net.dense.weight.set_data(nd.array([[1e-6]]))
    np.testing.assert_allclose(
        calibrated(net, nd.ones((1, 1)))(nd.ones((1, 1))).asnumpy(), [[1e-36, 1e14]], 0.01
    )


@pytest.mark.parametrize("source", ["an iterator", "a call with one array for both"])
def test_a_block_with_two_inputs(source):
    net = Wired(lambda s, F, x, y: s.a(x) + s.b(y), a=nn.Dense(3, in_units=432), b=nn.Dense(3, in_units=432))
    x, y = images(4), images(4, seed=1)
    if source == "an iterator":
        quantized = quantize_net(net, calib_data=mx.io.NDArrayIter([x, y], batch_size=2), calib_mode="naive")
    else:
        net.hybridize()
        net(x, x)
        quantized = quantize_net(net)
    assert relative_error(quantized(x, y), net(x, y)) < 0.03


@pytest.mark.parametrize(
    ("rank", "layout"), [(1, "NCW"), (2, "NHWC"), (3, "NCDHW")], ids=["1d", "channels last", "3d"]
)
def test_other_ranks_and_layouts_survive_an_export(rank, layout, tmp_path):
    Conv, Pool = (getattr(nn, f"{kind}{rank}D") for kind in ("Conv", "MaxPool"))
    body = nn.HybridSequential()
    body.add(Conv(4, 2, layout=layout), nn.BatchNorm(layout.index("C"), gamma_initializer="uniform"))
    body.add(Pool(layout=layout), Conv(6, 2, groups=2, layout=layout))
    net, batch = Wired(lambda s, F, x: s.body(x), body=body), nd.random.normal(shape=(2, *[7] * (rank + 1)))
    symbol, weights = calibrated(net, batch).export(tmp_path / "net")
    imported = nn.SymbolBlock.imports(symbol, "data", weights)
    assert 0 < relative_error(imported(batch), net(batch)) < 0.03
    assert imported(batch[:0]).shape == (0, *net(batch).shape[1:])
