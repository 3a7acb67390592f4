import inspect
import json
import re

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.errors import ArgumentError, ShapeError
from tests.nn.image_layers import LAYERS, RECORDING, build, label, node_names, observe

MXNET = json.loads(RECORDING.read_text())

each_layer = pytest.mark.parametrize(
    ("name", "arguments", "shape"), LAYERS, ids=[label(*row[:2]) for row in LAYERS]
)
both_ways = pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])


@both_ways
@each_layer
def test_layer_behaves_as_in_mxnet(name, arguments, shape, hybridized):
    layer, expected = build(mx, name, arguments), MXNET[label(name, arguments)]
    layer.hybridize(hybridized and name != "Concurrent")
    seen = observe(mx, layer, shape)
    for key in "prefix", "parameters", "shape":
        assert seen[key] == expected[key]
    # MXNet's gradient of SELU is not the derivative of its result.
    for key in ["initial"] if name == "SELU" else ["initial", "values"]:
        np.testing.assert_allclose(seen[key], expected[key], rtol=2e-5, atol=2e-5)
    if "Transpose" not in name and "( )" not in expected["repr"]:  # There, MXNet shows no settings.
        assert seen["repr"] == expected["repr"]


@each_layer
def test_graph_nodes_have_mxnets_names(name, arguments, shape):
    names, expected = node_names(mx, build(mx, name, arguments)), MXNET[label(name, arguments)]["nodes"]
    if name == "PixelShuffle3D":  # It takes other steps than MXNet's.
        names, expected = names[:2], expected[:2]
    assert names == expected


def test_a_transposed_convolution_shows_its_channels_from_input_to_output():
    layer = nn.Conv2DTranspose(4, 3, strides=2, output_padding=1, groups=2, in_channels=6)
    assert (
        repr(layer)
        == "Conv2DTranspose(6 -> 4, kernel_size=(3, 3), stride=(2, 2), output_padding=(1, 1), groups=2)"
    )


def test_the_slope_of_selu_below_zero_is_a_multiple_of_exp():
    x = nd.array([-2, -0.5, 1])
    x.attach_grad()
    with mx.autograd.record():
        y = nn.SELU()(x)
    y.backward()
    np.testing.assert_allclose(x.grad.asnumpy(), [*1.7580993 * np.exp([-2, -0.5]), 1.050701], rtol=1e-6)


def test_an_exported_pixel_shuffle_stays_within_the_six_axes_that_mxnet_transposes():
    graph = nn.PixelShuffle3D(2)(mx.sym.var("x"))
    assert max(map(len, graph.get_internals().infer_shape(x=(1, 8, 2, 2, 2))[1])) == 6


@both_ways
def test_an_empty_batch_gives_batch_norm_gradients_of_zero(hybridized):
    layer = nn.BatchNorm()
    layer.initialize()
    layer.hybridize(hybridized)
    with mx.autograd.record():
        result = layer(nd.zeros((0, 2, 3, 3)))
    result.backward()
    assert layer.gamma.grad().asnumpy().tolist() == layer.beta.grad().asnumpy().tolist() == [0, 0]


def test_a_slice_of_concurrent_blocks_keeps_their_axis():
    blocks = nn.HybridConcurrent(axis=0)
    blocks.add(nn.Identity(), nn.Identity(), nn.Identity())
    assert blocks[:2](nd.ones((1, 5))).shape == (2, 5)


def test_the_weight_of_bilinear_upsampling_is_inferred_and_asks_to_interpolate():
    symbol = mx.sym.UpSampling(mx.sym.var("x"), scale=2, sample_type="bilinear", num_filter=3, name="up")
    assert symbol.infer_shape(x=(1, 3, 5, 5))[:2] == ([(1, 3, 5, 5), (3, 1, 4, 4)], [(1, 3, 10, 10)])
    assert symbol.attr_dict()["up_weight"]["__init__"] == '["bilinear", {}]'


@both_ways
@pytest.mark.parametrize(
    ("name", "options", "shape", "sizes"),
    [
        (
            "Conv2D",
            {"channels": 4, "kernel_size": 5},
            (1, 3, 4, 9),
            "(5, 5) into input of shape (1, 3, 4, 9)",
        ),
        (
            "Conv1D",
            {"channels": 4, "kernel_size": 1, "groups": 2},
            (1, 3, 4),
            "3 channels and 4 filters into 2",
        ),
        ("Conv1DTranspose", {"channels": 4, "kernel_size": 1, "padding": 2}, (1, 3, 4), "shape (1, 3, 4)"),
        (
            "Conv1DTranspose",
            {"channels": 4, "kernel_size": 1, "in_channels": 2},
            (1, 3, 4),
            "2 channels, but got 3",
        ),
        (
            "Conv1DTranspose",
            {"channels": 4, "kernel_size": 1, "output_padding": 1},
            (1, 3, 4),
            "(1,), but got (1,)",
        ),
        ("Conv3DTranspose", {"channels": 4, "kernel_size": 1}, (1, 3, 4), "NCDHW, but got shape (1, 3, 4)"),
        ("MaxPool2D", {"pool_size": 3}, (1, 3, 2, 9), "(3, 3) into input of shape (1, 3, 2, 9)"),
        ("AvgPool1D", {"strides": 0}, (1, 3, 4), "1 or more, but got (0,)"),
        ("GlobalAvgPool2D", {}, (1, 3, 4), "NCHW, but got shape (1, 3, 4)"),
        ("InstanceNorm", {"in_channels": 2}, (1, 3, 4), "(3,), but got (2,)"),
        ("GroupNorm", {"num_groups": 2}, (1, 3, 4), "(1, 3, 4) into 2 groups"),
        ("PReLU", {"in_channels": 2}, (1, 3, 4), "(3,), but got (2,)"),
        ("ReflectionPad2D", {"padding": 2}, (1, 1, 2, 5), "(1, 1, 2, 5) by 2"),
        ("PixelShuffle2D", {"factor": 2}, (1, 6, 2, 2), "multiple of 4 channels, but got shape (1, 6, 2, 2)"),
        (
            "PixelShuffle2D",
            {"factor": 2},
            (1, 4, 2),
            "NCHW with a multiple of 4 channels, but got shape (1, 4, 2)",
        ),
        ("PixelShuffle1D", {"factor": 2}, (1, 4, 2, 1), "but got shape (1, 4, 2, 1)"),
    ],
)
def test_an_impossible_call_names_the_layer_and_the_sizes(name, options, shape, sizes, hybridized):
    layer = getattr(nn, name)(**options, prefix="culprit_")
    layer.initialize()
    layer.hybridize(hybridized)
    with pytest.raises((ShapeError, ArgumentError), match=f"(?s){name} 'culprit'.*{re.escape(sizes)}"):
        layer(nd.ones(shape))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (
            "Conv2DTranspose",
            {"channels": 3, "kernel_size": 1, "groups": 2},
            "3 output channels into 2 groups",
        ),
        ("MaxPool2D", {"pool_size": (2, 2, 2)}, "pool_size for 2 axes, but got (2, 2, 2)"),
        ("AvgPool1D", {"layout": "NCHW"}, "('NCW', 'NWC'), but got 'NCHW'"),
        ("GroupNorm", {"num_groups": 0}, "positive integer, but got 0"),
        ("PixelShuffle2D", {"factor": (2, 0)}, "positive integer, but got 0"),
        ("ReflectionPad2D", {"padding": (1, 1)}, "one or eight widths"),
    ],
)
def test_an_impossible_setting_is_refused_at_once(name, options, message):
    with pytest.raises(ArgumentError, match=f"{name} 'culprit'.*{re.escape(message)}"):
        getattr(nn, name)(**options, prefix="culprit_")


def test_layers_that_share_a_constructor_show_mxnets_defaults():
    def defaults(layer, *names):
        return [inspect.signature(layer).parameters[name].default for name in names]

    assert defaults(nn.Conv1D, "strides", "layout") == [1, "NCW"]
    assert defaults(nn.Conv3DTranspose, "output_padding", "layout") == [(0, 0, 0), "NCDHW"]
    assert defaults(nn.GlobalAvgPool2D, "layout") == ["NCHW"]
    assert defaults(mx.rnn.Conv1DGRUCell, "i2h_pad", "conv_layout") == [(0,), "NCW"]
