"""The CUDA kernels, at sizes that span several blocks, against the references on the CPU in float64."""

import numpy as np
import pytest

from gluonlike import gluon, nd
from gluonlike.kernels import expression
from gluonlike.kernels.cuda import convolution, evaluate
from tests.cuda.comparison import both_floats, check, normal, watch_kernels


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


@pytest.mark.parametrize("options", [{"kernel": (3, 2), "stride": (2, 2)}, {"global_pool": True}], ids=str)
def test_pooling_compiles_nothing_for_a_new_size_of_image(gpu, monkeypatch, options):
    kernels, sources = watch_kernels(monkeypatch), []
    for height, width in (9, 8), (11, 14):
        check(lambda F, x: F.Pooling(x, **options), [normal(2, 3, height, width)], gpu)
        sources.append({kernel.code for kernel in kernels})
    assert sources[0] == sources[1]
    assert any("constexpr Index stride_x" in code for code in sources[0])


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
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "cudnn")
    options = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "num_group": groups}

    def function(F, x, weight):
        y = F.Convolution(x, weight, num_filter=filters, no_bias=True, **options)
        return y, F.Deconvolution(y, weight, num_filter=channels, no_bias=True, **options)

    image = normal(3, channels, *{1: (40,), 2: (13, 14), 3: (4, 5, 6)}[len(kernel)])
    plan = check(function, [image, normal(filters, channels // groups, *kernel, scale=0.3)], gpu, dtype)
    assert "reference" not in plan


def test_the_workspace_of_a_convolution_is_bounded(machine, gpu, monkeypatch):
    monkeypatch.setattr(convolution, "WORKSPACE_BYTES", 1 << 16)
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "cudnn")
    image, weight = nd.ones((2, 4, 30, 30), gpu), nd.ones((1, 4, 9, 9), gpu)
    machine.memory_limit = 1 << 19  # All the windows together take 1.2 MB.
    result = nd.Convolution(image, weight, kernel=(9, 9), num_filter=1, no_bias=True)
    np.testing.assert_array_equal(result.asnumpy(), np.full((2, 1, 22, 22), 4 * 81))
