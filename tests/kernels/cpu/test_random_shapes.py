"""Products, convolutions, sums and copies of seeded random shapes, against NumPy."""

import itertools
import math
import random

import numpy as np

from gluonlike.core.context import cpu
from gluonlike.core.dispatch import find_kernel
from gluonlike.core.types import ArrayType
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.nn.convolution import Convolve, ConvolveDataGradient, ConvolveWeightGradient
from gluonlike.ops.primitives import Broadcast, Join, Narrow, Permute, SumOver, Widen
from gluonlike.ops.tensor.shape import Reverse
from tests.kernels.support import for_targets, run_bound

EDGES = [max(1, size + step) for size in (1, 6, 16, 48, 64, 96, 128, 1024) for step in (-1, 0, 1)]
NUMBERS = np.random.RandomState(0).randint(-4, 5, 1 << 21).astype(np.float32)
"""Small integers, whose sums are exact in any order."""


def draw_array(draw, shape):
    start = draw.randrange(NUMBERS.size - math.prod(shape))
    return NUMBERS[start : start + math.prod(shape)].reshape(shape)


def draw_shape(draw, sizes, axes, limit):
    while math.prod(shape := tuple(draw.choices(sizes, k=axes))) > limit:
        pass
    return shape


def reference(op, *arrays):
    (result,) = op.result_types([ArrayType(array.shape, array.dtype) for array in arrays])
    return np.ascontiguousarray(op.forward(np, *arrays).reshape(result.shape))


def check(op, arrays, expected):
    types = [ArrayType(array.shape, array.dtype) for array in arrays]
    if op.view_offset(*types) is None:
        kernel = find_kernel(op, types, cpu())
        (actual,) = run_bound(
            lambda program, *places: kernel.bind(program, op, *places), arrays, op.result_types(types)
        )
        assert np.array_equal(actual, expected), (op, types)


@for_targets()
def test_batches_of_products_with_a_vector(target):
    draw = random.Random(2)
    for _ in range(100):
        length, depth = draw_shape(draw, EDGES, 2, limit=10**5)
        rows, columns = draw.sample([1, length], 2)
        flip_a, flip_b, batch = draw.random() < 0.5, draw.random() < 0.5, draw.choice([1, 2, 7])
        a, b = draw_array(draw, (batch, rows, depth)), draw_array(draw, (batch, depth, columns))
        factors = [x.swapaxes(-1, -2).copy() if flip else x for x, flip in [(a, flip_a), (b, flip_b)]]
        check(MatMul(flip_a, flip_b), factors, a @ b)


@for_targets()
def test_products(target):
    draw = random.Random(1)
    for _ in range(150):
        rows, columns, depth = draw_shape(draw, EDGES, 3, limit=10**7)
        flip_a, flip_b, has_bias = (draw.random() < 0.5 for _ in range(3))
        batch = draw.choice([(), (), (1,), (3,)]) if rows * columns * depth < 10**5 else ()
        a, b = draw_array(draw, (*batch, rows, depth)), draw_array(draw, (*batch, depth, columns))
        bias = [draw_array(draw, (columns,))] * has_bias
        factors = [x.swapaxes(-1, -2).copy() if flip else x for x, flip in [(a, flip_a), (b, flip_b)]]
        check(MatMul(flip_a, flip_b, has_bias), factors + bias, a @ b + sum(bias))


@for_targets()
def test_depthwise_convolutions(target):
    """Lines are both longer and shorter than a window."""
    draw = random.Random(4)
    for kernel, step, group in [((3, 3), 1, 1), ((1, 5), 1, 1), ((2, 1), 1, 1), ((2, 3), 3, 2)]:
        for _ in range(15):
            channels, space = group * draw.choice([2, 16, 19]), (draw.randint(1, 4), draw.randint(1, 12))
            reach = (kernel[0] - 1, (kernel[1] - 1) * step)
            pad = tuple(draw.randint((span + 1) // 2, span + 1) for span in reach)
            geometry = (draw.randint(1, 2), draw.choice([1, 1, 2])), (1, step), pad, channels // group
            image = draw_array(draw, (2, *space, channels))
            weights = draw_array(draw, (channels, group, *kernel))
            forward, backward = Convolve(*geometry), ConvolveDataGradient(*geometry, space)
            result = reference(forward, image, weights)
            check(forward, [image, weights], result)
            check(backward, [result, weights], reference(backward, result, weights))


@for_targets()
def test_weight_gradients(target):
    """There are enough filters for the windows to be copied."""
    draw = random.Random(5)
    for _ in range(40):
        channels, groups = draw.choice([1, 3, 8, 11, 16, 33, 47, 101]), draw.choice([1, 1, 2])
        kernel, stride, dilate = ((draw.randint(1, most), draw.randint(1, most)) for most in (3, 2, 2))
        op = ConvolveWeightGradient(stride, dilate, (draw.randint(0, 1), draw.randint(0, 1)), groups, kernel)
        space = draw.randint(5, 7), draw.randint(5, 9)
        image = draw_array(draw, (2, *space, groups * channels))
        grad = draw_array(draw, (2, *op.output_space(space, kernel), groups * draw.choice([64, 67])))
        check(op, [image, grad], reference(op, image, grad))


@for_targets()
def test_sums(target):
    draw = random.Random(2)
    for _ in range(100):
        shape = draw_shape(draw, [1, 2, 3, 4095, 4096, 4097, 8192, 16385, *EDGES], draw.randint(1, 4), 10**6)
        axes = tuple(sorted(draw.sample(range(len(shape)), draw.randint(1, len(shape)))))
        x = draw_array(draw, shape)
        check(SumOver(axes), [x], x.sum(axes, keepdims=True))


@for_targets()
def test_copies(target):
    draw = random.Random(3)
    for _ in range(100):
        x = draw_array(draw, draw_shape(draw, [1, 2, 3, 4, 5, 7, 8, 9, *EDGES], draw.randint(1, 4), 50_000))
        order, axis = tuple(draw.sample(range(x.ndim), x.ndim)), draw.randrange(x.ndim)
        start = draw.randrange(x.shape[axis])
        length = draw.randint(1, x.shape[axis] - start)
        piece = x.take(range(start, start + length), axis)
        padding = [(start, x.shape[axis] - start - length) if a == axis else (0, 0) for a in range(x.ndim)]
        check(Permute(order), [x], x.transpose(order))
        check(Narrow(axis, start, length), [x], piece)
        check(Widen(axis, start, x.shape[axis]), [piece], np.pad(piece, padding))
        check(Join(axis), [piece, x, piece], np.concatenate([piece, x, piece], axis))
        check(Broadcast(x.shape), [x.take([start], axis)], x.take([start] * x.shape[axis], axis))


@for_targets()
def test_reversals(target):
    draw = random.Random(4)
    for _ in range(100):
        x = draw_array(draw, draw_shape(draw, [1, 2, 3, *EDGES], draw.randint(1, 4), 50_000))
        axes = draw.sample(range(x.ndim), draw.randint(1, x.ndim))
        expected = x[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(x.ndim))]
        check(Reverse(tuple(axis - draw.choice([0, x.ndim]) for axis in axes)), [x], expected)


@for_targets()
def test_a_few_planes_are_interleaved(target):
    for dtype, planes, pixels in itertools.product(["float32", "uint8"], [2, 3, 4, 5], [5, 16, 63, 64, 150]):
        x = np.random.default_rng(pixels).integers(256, size=(2, planes, pixels)).astype(dtype)
        check(Permute((0, 2, 1)), [x], x.transpose(0, 2, 1))


def test_copies_keep_the_bits_of_integers_that_look_like_nan():
    x = np.arange(0x7F800000, 0x7F800000 + 35 * 37, dtype=np.int32).reshape(35, 37)
    check(Permute((1, 0)), [x], x.T)
    check(Narrow(1, 1, 35), [x], x[:, 1:36])
