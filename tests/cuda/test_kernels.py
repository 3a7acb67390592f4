"""The CUDA kernels, at sizes that span several blocks, against the references on the CPU in float64."""

import numpy as np
import pytest

from gluonlike import autograd, cpu, gluon, nd, nn, random, rnn
from gluonlike.core.types import ArrayType
from gluonlike.kernels import expression
from gluonlike.kernels.cuda import convolution, evaluate, persistent
from gluonlike.ops.nn.rnn.stack import RNN

both_floats = pytest.mark.parametrize("dtype", ["float32", "float16"])
TOLERANCES = {"float32": 2e-5, "float16": 1e-2}


class Computes(nn.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, *inputs):
        return self.function(F, *inputs)


def normal(*shape, scale=1.0):
    """Values that every float type holds exactly."""
    return (np.random.default_rng(shape).normal(size=shape) * scale).astype("float16")


def results(block, arrays, ctx, dtype):
    inputs = [nd.array(array, ctx, dtype) for array in arrays]
    for array in inputs:
        array.attach_grad()
    random.seed(3)
    with autograd.record():
        outputs = block(*inputs)
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    autograd.backward(outputs, [nd.array(normal(*out.shape), ctx, out.dtype) for out in outputs])
    return [array.asnumpy() for array in (*outputs, *(array.grad for array in inputs))]


def check(function, arrays, gpu, dtype="float32"):
    """Compare values and gradients, and return the compiled plan's text."""
    expected = results(Computes(function), arrays, cpu(), "float64")
    block = Computes(function)
    block.hybridize()
    for got, wanted in zip(results(block, arrays, gpu, dtype), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=TOLERANCES[dtype] * max(1, np.abs(wanted).max()))
    return block.explain()


def test_every_function_of_an_expression_has_a_template():
    assert set(evaluate._TEMPLATES) == expression.FUNCTIONS - {"input", "constant", *expression.REDUCTIONS}


@both_floats
def test_elementwise_work_slices_and_sums_fuse(gpu, dtype):
    def function(F, x, scale, shift):
        left, right = F.split(x * scale + shift, 2, axis=2)
        return F.concat(F.tanh(left) * F.sigmoid(right), F.relu(left), dim=2).transpose((1, 0, 2))

    plan = check(function, [normal(5, 37, 14), normal(14), normal(5, 1, 1)], gpu, dtype)
    assert "fused[" in plan


@both_floats
@pytest.mark.parametrize("columns", [1, 31, 1100])
def test_reductions_along_rows(gpu, dtype, columns):
    def function(F, x, gamma, beta):
        return F.softmax(x), F.log_softmax(x), F.LayerNorm(x, gamma, beta, eps=0.1)

    check(function, [normal(7, columns), normal(columns), normal(columns) + 1], gpu, dtype)


@both_floats
def test_cross_entropy(gpu, dtype):
    loss = gluon.loss.SoftmaxCrossEntropyLoss()
    plan = check(lambda F, x, y: loss(x, y), [normal(9, 700, scale=3), np.arange(9) * 80], gpu, dtype)
    assert "cross_entropy" in plan


def test_batch_statistics(gpu):
    def function(F, x, gamma, beta):
        return F.relu(
            F.BatchNorm(x + 30, gamma, beta, F.zeros_like(beta), F.ones_like(beta), fix_gamma=False)
        )

    assert "kernel moments" in check(function, [normal(9, 5, 23, 21), normal(5), normal(5) + 1], gpu)


@both_floats
def test_dropout_draws_the_mask_of_the_cpu(gpu, dtype):
    assert "kernel dropout" in check(lambda F, x: F.Dropout(x, 0.3), [normal(33, 41)], gpu, dtype)


@both_floats
@pytest.mark.parametrize("pool_type", ["max", "avg"])
def test_pooling(gpu, dtype, pool_type):
    def function(F, x):
        return F.Pooling(x, (3, 2), pool_type, stride=(2, 1), pad=(1, 1), pooling_convention="full")

    assert "kernel pooling" in check(function, [np.round(normal(2, 7, 10, 9) * 2)], gpu, dtype)


@both_floats
@pytest.mark.parametrize("workspace", [1 << 28, 3000])
@pytest.mark.parametrize(
    ("channels", "filters", "groups", "kernel", "stride", "dilate", "pad"),
    [
        (3, 5, 1, (3, 3), (2, 1), (1, 2), (1, 2)),
        (6, 4, 2, (2, 3), (3, 2), (2, 2), (0, 1)),
        (7, 7, 7, (3, 3), (1, 2), (1, 1), (1, 1)),
        (2, 6, 2, (4,), (2,), (1,), (3,)),
        (2, 3, 1, (2, 1, 2), (1, 2, 1), (1, 1, 2), (1, 0, 0)),
    ],
)
def test_convolution_then_its_transpose(
    gpu, monkeypatch, dtype, workspace, channels, filters, groups, kernel, stride, dilate, pad
):
    monkeypatch.setattr(convolution, "WORKSPACE_BYTES", workspace)
    options = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "num_group": groups}

    def function(F, x, weight):
        y = F.Convolution(x, weight, num_filter=filters, no_bias=True, **options)
        return y, F.Deconvolution(y, weight, num_filter=channels, no_bias=True, **options)

    image = normal(3, channels, *{1: (40,), 2: (13, 14), 3: (4, 5, 6)}[len(kernel)])
    plan = check(function, [image, normal(filters, channels // groups, *kernel, scale=0.3)], gpu, dtype)
    assert "reference" not in plan


def test_the_workspace_of_a_convolution_is_bounded(machine, gpu, monkeypatch):
    monkeypatch.setattr(convolution, "WORKSPACE_BYTES", 1 << 16)
    image, weight = nd.ones((2, 4, 30, 30), gpu), nd.ones((1, 4, 9, 9), gpu)
    machine.memory_limit = 1 << 19  # All the windows together take 1.2 MB.
    result = nd.Convolution(image, weight, kernel=(9, 9), num_filter=1, no_bias=True)
    np.testing.assert_array_equal(result.asnumpy(), np.full((2, 1, 22, 22), 4 * 81))


RECURRENT = [
    {"mode": "lstm"},
    {"mode": "gru"},
    {"mode": "rnn_tanh"},
    {"mode": "rnn_relu"},
    {"mode": "lstm", "projection_size": 5},
    {"mode": "lstm", "lstm_state_clip_min": -0.25, "lstm_state_clip_max": 0.25},
]


def check_recurrent(gpu, dtype, options, units, ragged):

    options = options | {"state_size": units, "num_layers": 2, "state_outputs": True}
    options |= {"bidirectional": ragged, "use_sequence_length": ragged, "p": 0.25 * ragged}
    op, data = RNN.from_attributes(options), normal(4, 3, 6)
    shapes = op.parameter_shapes(ArrayType(data.shape))
    arrays = [
        normal(*shapes[name], scale=units**-0.5) for name in op.input_names()[1 : -1 if ragged else None]
    ]
    plan = check(
        lambda F, *x: F.RNN(*x, **options), [data, *arrays, *[np.array([4, 1, 3])] * ragged], gpu, dtype
    )
    assert "kernel rnn_layer_gradient" in plan


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("units", [37, 131])
@pytest.mark.parametrize("options", RECURRENT, ids=str)
def test_fused_recurrent_layers(gpu, options, units, ragged):
    check_recurrent(gpu, "float32", options, units, ragged)


@pytest.mark.parametrize("units", [37, 131])
@pytest.mark.parametrize("options", RECURRENT[:3], ids=str)
def test_fused_recurrent_layers_in_half_precision(gpu, options, units):
    check_recurrent(gpu, "float16", options, units, ragged=True)


@pytest.mark.parametrize(("units", "launches"), [(37, 1), (131, 0)])
def test_only_a_small_layer_runs_in_one_launch(gpu, monkeypatch, units, launches):
    seen, launch = [], persistent.launch_persistent
    monkeypatch.setattr(persistent, "launch_persistent", lambda *given: seen.append(launch(*given)))
    layer = rnn.GRU(units)
    layer.initialize(ctx=gpu)
    layer.hybridize()
    layer(nd.ones((5, 2, 3), gpu))
    assert len(seen) == launches
