"""Every instruction set gives the reference's very bits, alone and with the next layer's encoding fused."""

import numpy as np
import pytest
from llvmlite import binding, ir

from gluonlike import nd, nn
from gluonlike.core.state import override
from gluonlike.kernels.cpu.gemm import microkernel
from gluonlike.kernels.cpu.llvm import toolchain
from gluonlike.kernels.cpu.llvm.target import NEON, Target, host_targets, using_target
from tests.kernels.support import NEON_GEOMETRY, for_targets


class Residual(nn.HybridBlock):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def hybrid_forward(self, F, data, weight, scale, bias, shortcut):
        result = F.contrib.int8_convolution(data, weight, scale, bias, **self.options)
        result = result + F.contrib.int8_decode(shortcut, scale=0.01, zero_point=100)
        return F.contrib.int8_encode(result, scale=0.03, zero_point=90)


def random_layer(seed):
    random = np.random.default_rng(seed)
    rank, groups = int(random.integers(1, 4)), int(random.choice([1, 1, 1, 3, 10]))
    channels, filters = (1, 1) if groups == 10 else map(int, random.choice([1, 3, 4, 8, 17, 70], 2))
    kernel, stride, dilate, pad = (
        tuple(random.integers(low, high, rank).tolist()) for low, high in [(1, 4), (1, 3), (1, 3), (0, 2)]
    )
    options = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "num_group": groups}
    options |= {"num_filter": filters * groups, "zero_point": int(random.choice([0, 77, 128, 255]))}
    data = random.integers(256, size=(2, channels * groups, *random.integers(5, 9, rank)), dtype=np.uint8)
    weight = random.integers(-128, 128, (filters * groups, channels, *kernel), np.int8)
    scale, bias = random.uniform(0.5, 1, (2, filters * groups)).astype(np.float32)
    arrays = [nd.array(x, dtype=x.dtype) for x in (data, weight, scale * 1e-4 / weight[0].size ** 0.5, bias)]
    with override(use_kernels=False):
        shape = nd.contrib.int8_convolution(*arrays, **options).shape
    return Residual(**options), [*arrays, nd.array(random.integers(256, size=shape), dtype="uint8")]


def assert_exact(seeds):
    for seed in seeds:
        block, inputs = random_layer(seed)
        with override(use_kernels=False):
            expected = block(*inputs).asnumpy()
        block.hybridize()
        np.testing.assert_array_equal(block(*inputs).asnumpy(), expected, f"seed {seed}")


@for_targets()
def test_random_layers_give_the_references_codes(target):
    assert_exact(range(14))


def test_256_bit_vnni_gives_the_references_codes():
    """Beside AVX-512, the AVX2 target leaves this instruction out."""
    if not binding.get_host_cpu_features().get("avxvnni"):
        pytest.skip("needs a CPU with AVX-VNNI")
    (avx2,) = (target for target in host_targets() if target.name == "avx2")
    with using_target(avx2._replace(name="avx_vnni").with_feature("avxvnni")):
        assert_exact(range(14))


@for_targets()
@pytest.mark.parametrize("zero_point", [0, 200])
def test_wide_3x3_layers_are_exact_at_the_extremes(target, zero_point):
    """These go through Winograd's method where products take 16 bits."""
    random = np.random.default_rng(zero_point)
    data, weight = random.choice([0, 255], (1, 131, 19, 20)), random.choice([-128, 127], (130, 131, 3, 3))
    data[:, :, :4], weight[0] = 255, -128
    inputs = nd.array(data, dtype="uint8"), nd.array(weight, dtype="int8"), nd.ones(130), nd.zeros(130)
    options = {"kernel": (3, 3), "pad": (1, 1), "num_filter": 130, "zero_point": zero_point}
    with override(use_kernels=False):
        expected = nd.contrib.int8_convolution(*inputs, **options).asnumpy()
    np.testing.assert_array_equal(nd.contrib.int8_convolution(*inputs, **options).asnumpy(), expected)


def quad_products_by_definition(is_signed):
    def add(k, total, left, weights):
        bytes_, wide = ir.VectorType(ir.IntType(8), 4 * k.lanes), ir.VectorType(ir.IntType(32), 4 * k.lanes)
        first, second = (k.code.bitcast(factor.ir, bytes_) for factor in (left, weights))
        products = k.code.mul(
            (k.code.sext if is_signed else k.code.zext)(first, wide), k.code.sext(second, wide)
        )
        for byte in range(4):
            total += total.wrap(
                k.code.shuffle_vector(products, products, total.ir.type(list(range(byte, 4 * k.lanes, 4))))
            )
        return total

    return add


@pytest.mark.parametrize("quads", [microkernel.UNSIGNED_QUADS, microkernel.SIGNED_QUADS], ids=["vnni", "arm"])
def test_the_layouts_for_dot_products_are_right_even_without_the_instruction(monkeypatch, quads):
    monkeypatch.setattr("gluonlike.kernels.cpu.conv.int8.int8_arithmetic", lambda target: quads)
    monkeypatch.setattr(microkernel, "add_quad_products", quad_products_by_definition(quads.left == "int8"))
    with using_target(NEON_GEOMETRY._replace(name=f"emulated_{quads.left}")):
        assert_exact(range(8))


X86 = "x86_64-unknown-linux-gnu"


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        (Target("avx512", 16, 32, X86, "+avx512f,+avx512vl,+avx512bw,+avx512vnni"), "vpdpbusd"),
        (Target("avx2", 8, 16, X86, "+avx2,+fma,+avxvnni"), "vpdpbusd"),
        (Target("avx2", 8, 16, X86, "+avx2,+fma"), "vpmaddwd"),
        (NEON.with_feature("dotprod"), "sdot"),
    ],
    ids=lambda value: getattr(value, "features", value),
)
def test_each_target_uses_its_instruction(target, instruction):
    variant = microkernel.gemm_microkernel.variant(
        target, gathers=False, arithmetic=microkernel.int8_arithmetic(target)
    )
    assert instruction in toolchain.assembly(variant.source, target)


@for_targets()
def test_the_largest_factors_do_not_saturate(target):
    depth = 4096
    weight = nd.array([[127] * depth, [-128] * depth], dtype="int8")
    result = nd.contrib.int8_dense(
        nd.full((1, depth), 255, dtype="uint8"), weight, nd.ones(2), nd.zeros(2), num_hidden=2
    )
    assert result.asnumpy().tolist() == [[255 * 127 * depth, -255 * 128 * depth]]


@for_targets()
def test_a_window_of_one_pixel_may_lie_in_absorbed_padding(target):
    def padded_product(F, data, weight, scale, bias):
        data = F.pad(data, "constant", (0, 0, 0, 0, 0, 1, 0, 1))
        return F.contrib.int8_convolution(data, weight, scale, bias, kernel=(1, 1), num_filter=1)

    block = nn.HybridLambda(padded_product)
    block.hybridize()
    inputs = (
        nd.ones((2, 4, 2, 2), dtype="uint8"),
        nd.ones((1, 4, 1, 1), dtype="int8"),
        nd.ones(1),
        nd.zeros(1),
    )
    assert block(*inputs).asnumpy().tolist() == [[[[4, 4, 0], [4, 4, 0], [0, 0, 0]]]] * 2
