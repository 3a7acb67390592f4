"""cuBLAS and cuDNN are called as their headers declare, and compute what NumPy and the CPU do."""

import gc
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.core import devices, dispatch
from gluonlike.core.state import override
from gluonlike.errors import ArgumentError
from gluonlike.kernels.cuda import cublas, cudnn, cudnn_api, int8, libraries
from gluonlike.kernels.cuda.fast_paths import Case, relative_error
from gluonlike.kernels.cuda.matrix import launch_matmul
from gluonlike.kernels.view import View
from gluonlike.ops.nn.convolution import Convolve
from gluonlike.ops.quantized.primitives import ConvolveInt8
from tests.support.standin import cudnn as emulated_cudnn
from tests.support.standin import hardware, headers


def uniform(*shape, dtype="float32"):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(dtype)


@pytest.mark.parametrize(
    ("library", "ours", "spelling"),
    [
        ("cublas", cublas.DataType, "CUDA_{}"),
        ("cublas", cublas.Option, "CUBLAS_{}"),
        ("cublas", libraries.VersionPart, "{}"),
        ("cudnn", cudnn_api.Kind, "CUDNN_BACKEND_{}_DESCRIPTOR"),
        ("cudnn", cudnn_api.Type, "CUDNN_TYPE_{}"),
        ("cudnn", cudnn_api.Note, "CUDNN_NUMERICAL_NOTE_{}"),
    ],
)
def test_enumerations_are_those_of_the_headers(library, ours, spelling):
    declared = headers.constants(library)
    assert dict(ours.__members__) == {name: declared[spelling.format(name)] for name in ours.__members__}


def test_cudnns_other_constants_are_those_of_its_header():
    ours = {f"ATTR_{name}": number for name, (number, _) in cudnn_api.ATTRIBUTES.items()}
    ours |= {name: value for name, value in vars(cudnn_api).items() if type(value) is int}
    assert "HEUR_MODE_A" in ours
    assert ours == {name: headers.constants("cudnn")[f"CUDNN_{name}"] for name in ours}


def layouts(batch, rows, columns):
    """Strides: dense, transposed, padded, interleaved with the batch, and two that cuBLAS cannot take."""
    size = rows * columns
    yield from [
        (size, columns, 1),
        (size, 1, rows),
        (3 * size, columns + 2, 1),
        (columns, batch * columns, 1),
    ]
    yield from [(2 * size, 2 * columns, 2), (3 * size, 3, 3 * rows)]


@pytest.mark.parametrize(
    ("batch", "rows", "depth", "columns"), [(1, 3, 4, 5), (2, 3, 4, 5), (2, 1, 4, 1), (1, 3, 1, 5)]
)
def test_products_take_any_strides(gpu, batch, rows, depth, columns):
    memory, shapes = uniform(200), ((batch, rows, depth), (batch, depth, columns), (batch, rows, columns))

    def strided(values, shape, strides):
        return np.ndarray(shape, values.dtype, values, strides=[4 * stride for stride in strides])

    choices = list(itertools.product(*(layouts(*shape) for shape in shapes)))[::5]
    with devices.activated(gpu):
        case = Case()
        source = case.given(memory).address
        for choice in choices:
            addresses = source, source, case.result(200).address
            launch_matmul(case.program, *map(View, addresses, shapes, choice))
        results = case.compute()
    for choice, result in zip(choices, results, strict=True):
        expected = np.full(200, np.nan, np.float32)
        a, b, out = map(strided, (memory, memory, expected), shapes, choice)
        out[...] = a @ b
        assert_allclose(result, expected, atol=1e-6)


CONVOLUTIONS = {
    "1-D": (nd.Convolution, (2, 4, 9), (6, 4, 3), {"stride": (2,), "pad": (1,)}),
    "dilated": (
        nd.Convolution,
        (2, 3, 7, 8),
        (5, 3, 3, 2),
        {"stride": (2, 1), "dilate": (1, 2), "pad": (2, 0)},
    ),
    "pointwise": (nd.Convolution, (2, 4, 6, 6), (3, 4, 1, 1), {"stride": (2, 2)}),
    "grouped": (nd.Convolution, (1, 6, 5, 5), (4, 3, 3, 3), {"num_group": 2}),
    "one channel": (nd.Convolution, (1, 1, 5, 5), (4, 1, 3, 3), {}),
    "3-D": (nd.Convolution, (1, 2, 4, 5, 4), (3, 2, 2, 3, 1), {"pad": (1, 0, 0)}),
    "transposed": (
        nd.Deconvolution,
        (2, 4, 3, 4),
        (4, 4, 3, 4),
        {"stride": (2, 2), "pad": (1, 1), "adj": (1, 0)},
    ),
}


def with_gradients(name, ctx, dtype):
    function, data, weight, options = CONVOLUTIONS[name]
    inputs = [nd.array(uniform(*shape, dtype="float16"), ctx, dtype) for shape in (data, weight)]
    for array in inputs:
        array.attach_grad()
    with autograd.record():
        result = function(*inputs, kernel=weight[2:], num_filter=weight[0], no_bias=True, **options)
    result.backward(nd.array(uniform(*result.shape, dtype="float16"), ctx, dtype))
    return [result.asnumpy(), *(array.grad.asnumpy() for array in inputs)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float16", 2e-3)])
@pytest.mark.parametrize("disabled", ["", "cudnn", "cudnn,cublas"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_match_the_cpus_float64(gpu, monkeypatch, name, disabled, dtype, tolerance):
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", disabled)
    dispatch.forget_prepared_calls()
    found, expected = with_gradients(name, gpu, dtype), with_gradients(name, mx.cpu(), "float64")
    assert max(map(relative_error, found, expected)) < tolerance


@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.parametrize(("dtype", "engine"), [("float32", "exact"), ("float16", "tensor cores")])
def test_cudnn_gives_the_first_engine_that_is_repeatable_and_precise(machine, name, dtype, engine):
    with_gradients(name, mx.gpu(1), dtype)
    assert machine.library_calls == [f"cuDNN {engine}"] * 3


def test_a_problem_that_cudnn_has_no_engine_for_takes_the_own_kernels(machine, monkeypatch):
    monkeypatch.setitem(emulated_cudnn.ENGINES, "CUDNN_HEUR_MODE_FALLBACK", [])
    cudnn._choose.cache_clear()
    found = with_gradients("dilated", mx.gpu(0), "float32")
    cudnn._choose.cache_clear()
    assert machine.library_calls == ["CUBLAS_COMPUTE_32F"] * 3
    assert max(map(relative_error, found, with_gradients("dilated", mx.cpu(), "float64"))) < 2e-6


@pytest.mark.parametrize("surplus", [(1, 0), (-1, 1), (-2, 0)])
def test_padding_may_differ_before_and_after(gpu, surplus):
    op, arrays = Convolve((2, 1), (1, 1), (1, 1), 1, surplus), (uniform(1, 6, 5, 2), uniform(3, 2, 3, 3))
    found = op(*(nd.array(values, gpu) for values in arrays))
    assert_allclose(found.asnumpy(), op(*(nd.array(x, dtype="float64") for x in arrays)).asnumpy(), atol=1e-5)


def test_a_slice_that_is_not_aligned_is_convolved_again_and_again(gpu):
    net, images = nn.HybridSequential(), uniform(2, 5, 5, 3)
    net.add(*(nn.Conv2D(3, 3, padding=1, layout="NHWC", activation="tanh") for _ in range(3)))
    net.initialize(ctx=[mx.cpu(), gpu])
    net.hybridize()
    expected, second = net(nd.array(images[1:])).asnumpy(), nd.array(images, gpu)[1:]
    for _ in range(5):
        assert_allclose(net(second).asnumpy(), expected, atol=1e-5)


def test_a_result_that_is_not_aligned_is_written_in_its_place(gpu):
    op, arrays = Convolve((1,), (1,), (0,), 1), (uniform(1, 4, 2), uniform(3, 2, 2))
    with devices.activated(gpu):
        case = Case()
        place = View.contiguous(case.result(10).address + 1, 1, 3, 3)
        dispatch.find_kernel(op, [nd.array(x).type for x in arrays], gpu).bind(
            case.program, op, list(map(case.given, arrays)), [place]
        )
        (found,) = case.compute()
    assert_allclose(found, [np.nan, *op(*map(nd.array, arrays)).asnumpy().ravel()], atol=1e-6)


def test_the_real_cudnn_judges_the_descriptors(machine):
    shapes = (1, 5, 5, 2), (3, 3, 3, 2), (1, 3, 3, 3)
    right = cudnn.Problem(shapes, np.dtype("float32"), (1, 1), (1, 1), (0, 0), (0, 0))
    with devices.activated(mx.gpu(0)):
        cudnn.describe("forward", right)
        with pytest.raises(hardware.Misuse, match="The real cuDNN rejects cudnnBackendFinalize"):
            cudnn.describe("forward", right._replace(pad_after=(1, 0)))


def test_descriptors_are_freed_with_their_plans(machine):
    def alive():
        dispatch.forget_prepared_calls()
        cudnn._choose.cache_clear()
        gc.collect()
        return len(emulated_cudnn.descriptors)

    before = alive()
    with_gradients("grouped", mx.gpu(0), "float32")
    assert len(emulated_cudnn.descriptors) > before == alive()


def test_weights_are_reordered_once_for_each_change(machine, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "graphs")
    net, images = nn.Conv2D(4, 3, use_bias=False, in_channels=2), nd.array(uniform(1, 2, 5, 5))
    net.initialize(ctx=[mx.cpu(), mx.gpu(0)])
    net.hybridize()
    on_gpu, counts = images.as_in_context(mx.gpu(0)), []
    for scale in 1, 2:
        net.weight.set_data(nd.array(uniform(4, 2, 3, 3) * scale))
        for _ in range(2):
            machine.launches = 0
            assert_allclose(net(on_gpu).asnumpy(), net(images).asnumpy(), atol=1e-5)
            counts.append(machine.launches)
    assert counts == [4, 3, 4, 3]


@pytest.mark.parametrize("setting", ["0", "1"])
def test_tf32_needs_its_switch(machine, monkeypatch, setting):
    monkeypatch.setenv("GLUONLIKE_TF32", setting)
    a, b = uniform(4, 64), uniform(64, 3)
    product = nd.dot(nd.array(a, mx.gpu(0)), nd.array(b, mx.gpu(0))).asnumpy()
    with_gradients("dilated", mx.gpu(0), "float32")
    exact, rounded = (
        ["CUBLAS_COMPUTE_32F", "cuDNN exact"],
        ["CUBLAS_COMPUTE_32F_FAST_TF32", "cuDNN tensor cores"],
    )
    assert machine.library_calls[:2] == (rounded if setting == "1" else exact)
    assert (relative_error(product, a.astype(float) @ b) > 1e-5) == (setting == "1")


def test_another_setting_of_tf32_is_refused(machine, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_TF32", "false")
    with pytest.raises(ArgumentError, match="GLUONLIKE_TF32 must be 0 or 1, but is 'false'"):
        nd.dot(nd.ones((2, 2), mx.gpu(0)), nd.ones((2, 2), mx.gpu(0)))


@pytest.mark.parametrize("disabled", ["", "int8"])
@pytest.mark.parametrize(
    ("data", "weight", "zero_point"),
    [((16, 70), (5, 70), 0), ((2, 9, 16), (16, 16, 3), 255), ((1, 6, 5, 3), (17, 3, 3, 2), 128)],
)
def test_int8_sums_are_exact_in_any_number_of_chunks(gpu, monkeypatch, data, weight, zero_point, disabled):
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", disabled)
    monkeypatch.setattr(int8, "WORKSPACE_BYTES", 1000)
    dispatch.forget_prepared_calls()
    random, ones = np.random.default_rng(0), (1,) * (len(data) - 2)
    arrays = random.integers(0, 256, data, np.uint8), random.integers(-128, 128, weight, np.int8)
    op = ConvolveInt8(ones, ones, ones, 1, zero_point)
    found = op(*(nd.array(values, gpu, values.dtype) for values in arrays))
    with override(use_kernels=False):
        assert_array_equal(found.asnumpy(), op(*(nd.array(x, dtype=x.dtype) for x in arrays)).asnumpy())


def test_int8_goes_to_cublas(machine):
    ConvolveInt8((), (), (), 1, 0)(nd.ones((2, 3), mx.gpu(0), "uint8"), nd.ones((4, 3), mx.gpu(0), "int8"))
    assert machine.library_calls == ["CUBLAS_COMPUTE_32I"]
