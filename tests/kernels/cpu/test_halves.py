"""float16 and bfloat16 kernels, against NumPy's and ml_dtypes' conversions and float64 arithmetic."""

import contextlib

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import autograd, nd, nn, random, rnn
from gluonlike.core.precision import using_policy
from gluonlike.core.types import ArrayType, as_dtype, float_limits
from gluonlike.kernels.cpu import program
from gluonlike.kernels.cpu.gemm import microkernel
from gluonlike.kernels.cpu.llvm import toolchain
from gluonlike.kernels.cpu.llvm.target import NEON, Target, current_target, host_targets, using_target
from gluonlike.kernels.cpu.loops import map_rows
from gluonlike.kernels.registry import PLAIN
from gluonlike.training import amp
from tests.kernels.support import for_targets, run_bound

HALVES = "float16", "bfloat16"
AVX512 = Target("avx512", 16, 32, "x86_64-unknown-linux-gnu", "+avx512f,+avx512vl,+avx512dq,+avx512bw")


def copied(values, dtype):
    def bind(builder, inputs, outputs):
        builder.backend.copy(builder, inputs[0], outputs[0])

    return run_bound(bind, [values], [ArrayType(values.shape, as_dtype(dtype))])[0]


def assert_same_numbers(actual, expected):
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    assert_array_equal(actual, expected)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))


@for_targets(host_targets())
@pytest.mark.parametrize("dtype", HALVES)
@np.errstate(all="ignore")
def test_conversions_match_numpy_at_every_value_and_around_every_tie(target, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(as_dtype(dtype))
    assert_same_numbers(copied(every, "float32"), every)
    exact = every.astype(np.float64)
    ties = np.append((exact[:-1] + exact[1:]) / 2, 65520).astype(np.float32).view(np.uint32)
    others = np.random.default_rng(0).integers(1 << 32, size=9999, dtype=np.uint32)
    nans = np.uint32([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF])
    floats = np.concatenate([ties - 1, ties, ties + 1, others, nans]).view(np.float32)
    assert_same_numbers(copied(floats, dtype), floats.astype(every.dtype))


@pytest.mark.parametrize(
    ("target", "instruction"),
    [(AVX512.with_feature("avx512bf16"), "vdpbf16ps"), (NEON.with_feature("bf16"), "bfdot")],
    ids=["avx512", "arm"],
)
def test_the_microkernel_compiles_to_the_dot_product_alone(target, instruction):
    assert target.has_bfloat16_dot
    variant = microkernel.gemm_microkernel.variant(
        target, gathers=True, arithmetic=microkernel.BFLOAT16_PAIRS
    )
    text = toolchain.assembly(variant.source, target)
    assert instruction in text
    assert not any(other in text for other in ("vfmadd", "fmla", "call", "\tbl\t"))


@pytest.mark.parametrize("target", [AVX512, NEON], ids=["avx512", "arm"])
def test_conversions_call_no_library(target):
    options = {"expression": PLAIN.expression, "spread": (True, True), "row_axes": 1, "has_spare": False}
    for elements in HALVES, HALVES[::-1]:
        text = toolchain.assembly(map_rows.variant(target, elements=elements, **options).source, target)
        assert "call" not in text
        assert "\tbl\t" not in text


def products_by_definition(k, total, left, weights):
    for half in lambda words: words & 0xFFFF0000, lambda words: words << 16:
        first, second = (half(factor.reinterpret()).reinterpret() for factor in (left, weights))
        total = first.multiply_add(second, total)
    return total


@pytest.fixture(params=["float16", "bfloat16", "bfloat16 twin"])
def dtype(request, monkeypatch):
    """The twin runs all the code of a CPU with a bfloat16 dot product, but for that one instruction."""
    name, _, is_twin = request.param.partition(" ")
    if is_twin:
        monkeypatch.setattr(Target, "has_bfloat16_dot", True)
        monkeypatch.setattr(microkernel, "add_bfloat16_products", products_by_definition)
    with using_target(current_target()._replace(name="twin")) if is_twin else contextlib.nullcontext():
        yield as_dtype(name)


class Call(nn.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.hybridize()

    def forward(self, *inputs):
        return self.function(*inputs)


def results_and_gradients(function, values, dtype):
    inputs = [nd.array(each, dtype=dtype) for each in values]
    for each in inputs:
        each.attach_grad()
    with autograd.record():
        output = function(*inputs)
    output.backward(nd.array(np.random.default_rng(1).integers(-2, 3, output.shape), dtype=dtype))
    return [each.asnumpy() for each in (output, *(each.grad for each in inputs))]


def convolution(operator="Convolution", **options):
    return lambda x, w: getattr(nd, operator)(x, w, kernel=w.shape[2:], no_bias=True, **options)


PRODUCTS = {
    "even": (nd.dot, (14, 38), (38, 22)),
    "odd": (nd.dot, (13, 37), (37, 21)),
    "deep": (lambda a, b: nd.dot(a, b, transpose_b=True), (3, 2101), (5, 2101)),
    "thin": (lambda a, b: nd.dot(a, b, transpose_a=True), (1, 9), (1, 7)),
    "tall": (lambda a, b: nd.dot(a, b, transpose_a=True), (134, 131), (134, 150)),
    "batch": (nd.batch_dot, (5, 7, 9), (5, 9, 6)),
    "even batch": (nd.batch_dot, (5, 18, 4), (5, 4, 34)),
    "one query": (nd.batch_dot, (5, 1, 19), (5, 19, 11)),
    "colours": (convolution(num_filter=10, stride=(2, 2), pad=(1, 1)), (3, 3, 9, 8), (10, 3, 3, 3)),
    "pixels": (convolution(num_filter=7), (2, 6, 5, 4), (7, 6, 1, 1)),
    "even groups": (convolution(num_filter=8, num_group=2, pad=(1,)), (1, 12, 9), (8, 6, 3)),
    "odd groups": (convolution(num_filter=10, num_group=2, pad=(1,)), (2, 6, 9), (10, 3, 3)),
    "depthwise": (convolution(num_filter=9, num_group=9), (2, 9, 5, 5), (9, 1, 2, 2)),
    "transposed": (convolution("Deconvolution", num_filter=17, stride=(2, 2)), (2, 5, 4, 3), (5, 17, 2, 3)),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_of_whole_numbers_are_summed_exactly_and_rounded_once(dtype, name):
    function, *shapes = PRODUCTS[name]
    values = [np.random.default_rng(len(shape) + sum(shape)).integers(-9, 10, shape) for shape in shapes]
    block = Call(function)
    actual = results_and_gradients(block, values, dtype)
    assert "reference" not in block.explain()
    for got, exact in zip(actual, results_and_gradients(function, values, "float64"), strict=True):
        assert_array_equal(got, exact.astype(dtype), strict=True)


def test_the_row_after_an_odd_one_does_not_leak_into_its_sum(dtype):
    rows = np.ones((2, 5))
    rows[1] = np.nan
    for function in (
        lambda x: nd.dot(x, nd.ones((5, 3), dtype=dtype)),
        lambda x: nd.dot(nd.ones((3, 5), dtype=dtype), x, transpose_b=True).T,
    ):
        result = Call(function)(nd.array(rows, dtype=dtype))
        assert_array_equal(result.astype("float32").asnumpy(), [[5] * 3, [np.nan] * 3])


@pytest.mark.parametrize("layer", [lambda: rnn.LSTM(10, input_size=6), lambda: rnn.GRU(7, input_size=6)])
def test_recurrent_layers_follow_float64(dtype, layer):
    net, values = layer(), [np.random.default_rng(0).integers(-8, 9, (7, 3, 6)) / 8]
    net.initialize()
    net.cast(dtype)
    net.hybridize()
    actual = [*results_and_gradients(net, values, dtype), net.l0_h2h_weight.grad().asnumpy()]
    assert "kernel rnn_layer_gradient" in net.explain()
    assert "reference" not in net.explain().replace("_fill", "")
    net.cast("float64")
    net.hybridize(False)
    expected = [*results_and_gradients(net, values, "float64"), net.l0_h2h_weight.grad().asnumpy()]
    for got, wanted in zip(actual, expected, strict=True):
        assert_allclose(
            got.astype(float), wanted, atol=3 * float(float_limits(dtype).eps) * abs(wanted).max()
        )


@pytest.mark.parametrize("dtype", HALVES)
def test_fused_casts_round_as_separate_ones_do(dtype):
    values = np.random.default_rng(0).standard_normal((9, 21), np.float32)
    block = Call(lambda x: ((x * 3).astype(dtype) * 0.1 + 1).astype("float32") - x)
    half = as_dtype(dtype).type
    expected = ((values * 3).astype(half) * half(0.1) + half(1)).astype(np.float32) - values
    assert_array_equal(block(nd.array(values)).asnumpy(), expected)
    assert block.explain().count("kernel") == 1


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("hybridize", [False, True])
def test_long_sums_do_not_stall(dtype, hybridize):
    for function in lambda x: x.sum(0), lambda x: (x * x).sum(0), lambda x: x.T.sum(1):
        sums = (Call(function) if hybridize else function)(nd.ones((4096, 3), dtype=dtype))
        assert sums.astype("float32").asnumpy().tolist() == [4096] * 3


def test_prediction_casts_and_packs_a_weight_once_per_change(dtype, monkeypatch):
    class Mixed(nn.Dense):
        def hybrid_forward(self, F, x, weight):
            return F.dot(x, weight.astype(dtype), transpose_b=True).astype("float32")

    layer, x = Mixed(100, use_bias=False, in_units=101), nd.ones((2, 101), dtype=dtype)
    layer.initialize("ones")
    layer.hybridize()
    launched, linked = [], program.Program.__init__

    def link(self, builder, reuse_buffers=True):
        launched.append([launch.kernel.function.name for launch in builder.launches])
        linked(self, builder, reuse_buffers)

    monkeypatch.setattr(program.Program, "__init__", link)
    assert layer(x).asnumpy()[0, 0] == 101
    assert len(launched[-1]) <= 3  # The GEMM, after converting x.
    assert "pack_panels" not in launched[-1]
    layer.weight.data()[:] = 2
    assert layer(x).asnumpy()[0, 0] == 202


def test_mixed_prediction_serves_changing_sizes(dtype):
    net = nn.HybridSequential()
    net.add(
        nn.Conv2D(66, 3, padding=1, activation="relu"), nn.Conv2D(5, 1), nn.GlobalAvgPool2D(), nn.Dense(3)
    )
    net.initialize("xavier")
    images = [nd.array(np.random.default_rng(0).random((1, 64, side, side + 1))) for side in (12, 13, 16, 17)]
    expected = [net(image).asnumpy() for image in images]
    net.hybridize()
    with using_policy(amp.policy_for(dtype)):
        for image, wanted in zip(images, expected, strict=True):
            tolerance = 3 * float(float_limits(dtype).eps) * abs(wanted).max()
            assert_allclose(net(image).asnumpy(), wanted, atol=tolerance)


def is_paired(dtype):
    return dtype.name == "bfloat16" and current_target().has_bfloat16_dot


def attention_in_float64(query, key, value, bias, grad, causal):
    """The result and all four gradients."""
    logits = query @ key.mT / query.shape[-1] ** 0.5 + bias
    if causal:
        logits = np.where(np.tri(*logits.shape[-2:], key.shape[1] - query.shape[1]), logits, -np.inf)
    weights = scipy.special.softmax(logits, -1)
    for_weights = grad @ value.mT
    for_logits = weights * (for_weights - (for_weights * weights).sum(-1, keepdims=True))
    for_scores = for_logits / query.shape[-1] ** 0.5
    return weights @ value, for_scores @ key, for_scores.mT @ query, weights.mT @ grad, for_logits


@pytest.mark.parametrize("causal", [False, True])
def test_attention_follows_float64_at_odd_and_even_sizes(dtype, causal, monkeypatch):
    # What a kernel reads without having written it is then NaN.
    monkeypatch.setattr(program, "allocate", lambda type, briefly: np.full(type.shape, 255, type.dtype))
    for queries, keys, width, value_width in (3, 3, 2, 2), (64, 96, 16, 66), (67, 131, 34, 6), (9, 12, 5, 4):
        shapes = (2, queries, width), (2, keys, width), (2, keys, value_width), (2, queries, keys)
        values = [np.random.default_rng(n).integers(-8, 9, shape) / 8 for n, shape in enumerate(shapes)]
        block = Call(lambda q, k, v, b: nn.scaled_dot_product_attention(q, k, v, bias=b, causal=causal))
        actual = results_and_gradients(block, values, dtype)
        grad = np.random.default_rng(1).integers(-2, 3, actual[0].shape)
        for got, wanted in zip(actual, attention_in_float64(*values, grad, causal), strict=True):
            tolerance = 2 * float(float_limits(dtype).eps) * abs(wanted).max()
            assert_allclose(got.astype(np.float64), wanted, atol=tolerance)
        (line,) = (line for line in block.explain().splitlines() if "= fused_attention[" in line)
        assert ("bfloat16" in line) == (is_paired(dtype) and width % 2 == 0)


def test_attention_drops_the_same_weights_in_any_type(dtype):
    values = [np.random.default_rng(seed).integers(-8, 9, (2, 21, 8)) / 8 for seed in range(3)]
    outcomes = []
    for each in dtype, "float32":
        random.seed(0)
        block = Call(lambda *matrices: nn.scaled_dot_product_attention(*matrices, dropout=0.5))
        outcomes.append(results_and_gradients(block, values, each))
    for got, wanted in zip(*outcomes, strict=True):
        tolerance = 2 * float(float_limits(dtype).eps) * abs(wanted).max()
        assert_allclose(got.astype(np.float32), wanted, atol=tolerance)


def test_mixed_precision_gives_attention_the_projections_as_they_are(dtype):
    layer = nn.MultiHeadAttention(16, 2)
    layer.initialize("xavier")
    values = [np.random.default_rng(0).standard_normal((2, 11, 16))]
    expected = results_and_gradients(layer, values, "float32")
    layer.hybridize()
    with using_policy(amp.policy_for(dtype)):
        actual = results_and_gradients(layer, values, "float32")
    for got, wanted in zip(actual, expected, strict=True):
        assert_allclose(got, wanted, atol=3 * float(float_limits(dtype).eps) * abs(wanted).max())
    (line,) = (line for line in layer.explain().splitlines() if "= fused_attention[" in line)
    assert ("bfloat16" in line) == is_paired(dtype)


def test_backward_keeps_16_bits_of_a_widened_value_unless_they_are_the_callers(dtype):
    x = nd.array([1, 2, 3], dtype=dtype)
    x.attach_grad()
    for before, factor in (lambda x: x.reshape(3, 1), 2), (lambda x: x + x, 8):
        block = Call(lambda x, before=before: before(x).astype("float32").square())
        with autograd.record():
            result = block(given := x * 1)
            given += 1
        result.backward()
        assert x.grad.astype("float32").asnumpy().tolist() == [factor, 2 * factor, 3 * factor]
        inputs = block.explain().split("backward(")[1].split("):")[0]
        assert (dtype.name in inputs) == (factor == 8)
