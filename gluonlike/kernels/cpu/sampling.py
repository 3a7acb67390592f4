"""Uniform and normal draws, from hashed counters as in the reference."""

import math
from collections.abc import Sequence

from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Bits, Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import log, sine_of_small
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.dropout import random_bits
from gluonlike.ops.random.sampling import SeededNormal, SeededUniform

_PAIRS_PER_TASK = 1 << 12


def _hashed(k: Builder, key: Int, first: Int) -> Bits:
    bits: Bits = random_bits(
        k.lane_numbers() + first.to_bits(k.lanes), key.to_bits(k.lanes), (key >> 32).to_bits(k.lanes)
    )
    return bits


def _fractions(bits: Bits) -> Vector:
    return ((bits >> 1).to_float() + 0.5) * 2.0**-31


@kernel
def draw_uniform(
    k: Builder, seed: Pointer, out: Pointer, count: Int, low: Vector, span: Vector, highest: Vector
) -> None:
    key, start = seed.load_int(), k.task * 2 * _PAIRS_PER_TASK
    for position, mask in k.spans(start, (start + 2 * _PAIRS_PER_TASK).at_most(count)):
        values = _fractions(_hashed(k, key, position)) * span + low
        k.store(out + position, (values > highest).select(highest, values), mask)


@kernel
def draw_normal(k: Builder, seed: Pointer, out: Pointer, count: Int, loc: Vector, scale: Vector) -> None:
    key, pairs = seed.load_int(), (count + 1) // 2
    start = k.task * _PAIRS_PER_TASK
    for pair in k.range(start, (start + _PAIRS_PER_TASK).at_most(pairs), k.lanes):
        first, second = _hashed(k, key, pair), _hashed(k, key, pairs + pair)
        radius = (-2 * log(_fractions(first))).call("sqrt")
        angle = ((second >> 9).to_float() + (0.5 - 2**22)) * (math.pi * 2.0**-23)
        cosine = (sine_of_small(math.pi / 2 - angle.call("fabs")).reinterpret() ^ second << 31).reinterpret()
        for at, end, direction in (pair, pairs, sine_of_small(angle)), (pairs + pair, count, cosine):
            values, is_whole = radius * direction * scale + loc, end - at >= k.lanes
            with k.when(is_whole):
                k.store(out + at, values)
            with k.when(~is_whole):
                k.store(out + at, values, k.first_lanes(end - at))


# At any size that it takes, so that a seed gives the same bits eagerly and in a plan.
@implements(SeededUniform, SeededNormal, on="cpu", when=lambda op, types, backend: op.is_hashed, eager_from=0)
def bind_draws(
    program: ProgramBuilder, op: SeededUniform | SeededNormal, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    count = outputs[0].type.size
    if isinstance(op, SeededUniform):
        variant, numbers = draw_uniform.variant(), [op.low, op.high - op.low, op.highest]
    else:
        variant, numbers = draw_normal.variant(), [op.loc, op.scale]
    arguments: Sequence[Argument] = inputs[0].address, outputs[0].address, count, *map(float, numbers)
    program.launch(variant, *arguments, tasks=ceil_div(count, 2 * _PAIRS_PER_TASK), work=2 * count)
