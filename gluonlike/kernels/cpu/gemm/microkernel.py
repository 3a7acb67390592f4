"""The GEMM micro-kernel: one register tile of float32, bfloat16 or int8, with the target's best instructions.

Each 32-bit lane accumulates a short dot product per instruction. Registers are typed as floats throughout,
and hold integers by bit cast.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from gluonlike.kernels.cpu.gemm.offsets import LOOKAHEAD
from gluonlike.kernels.cpu.gemm.prefetching import Stream
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import routine
from gluonlike.kernels.cpu.llvm.halves import BFLOAT
from gluonlike.kernels.cpu.llvm.target import INT8_DOT_FEATURES, Target
from gluonlike.kernels.cpu.llvm.values import I8, I16, I32, Bits, Int, Pointer, Vector, intrinsic


class Arithmetic(NamedTuple):
    run: int
    """How many consecutive products a lane takes."""
    left: str
    """The element type of the left matrix."""
    right: str
    """A type as large as one lane's run of weights."""
    holds_bfloat16: bool = False
    """Whether each float32 element is really a pair of bfloat16."""

    @property
    def sums(self) -> str:
        return "float32" if self.left == "float32" else "int32"

    def load_weights(self, k: Builder, address: Pointer) -> Vector:
        if self != PAIRS:
            return k.load(address)
        narrow = k.code.load(address.ir, typ=ir.VectorType(I8, 2 * k.lanes), align=1)
        return Vector(
            k.code, k.code.bitcast(k.code.sext(narrow, ir.VectorType(I16, 2 * k.lanes)), k.vector_type)
        )

    def multiply_add(self, k: Builder, left: Vector, weights: Vector, total: Vector) -> Vector:
        if self == FLOATS:
            return left.multiply_add(weights, total)
        if self.holds_bfloat16:
            return add_bfloat16_products(k, total, left, weights)
        if self.run == 2:
            return (total.reinterpret() + _pair_products(k, left, weights)).reinterpret()
        return add_quad_products(k, total.reinterpret(), left, weights).reinterpret()

    def add(self, first: Vector, second: Vector) -> Vector:
        return (
            first + second
            if self.sums == "float32"
            else (first.reinterpret() + second.reinterpret()).reinterpret()
        )


FLOATS = Arithmetic(1, "float32", "float32")
BFLOAT16_PAIRS = FLOATS._replace(holds_bfloat16=True)
UNSIGNED_QUADS = Arithmetic(4, "uint8", "float32")
"""VNNI."""
SIGNED_QUADS = Arithmetic(4, "int8", "float32")
"""Arm's dot product, whose factors must have the same signedness."""
PAIRS = Arithmetic(2, "int16", "int16")
"""In 16 bits, because AVX2's product of bytes saturates. Weights stay bytes until they are loaded."""
WIDE_PAIRS = Arithmetic(2, "int16", "float32")
"""With weights of 16 bits."""


def int8_arithmetic(target: Target) -> Arithmetic:
    if not any(map(target.has, INT8_DOT_FEATURES.values())):
        return PAIRS
    return UNSIGNED_QUADS if target.is_x86 else SIGNED_QUADS


def add_quad_products(k: Builder, total: Bits, left: Vector, weights: Vector) -> Bits:
    if k.target.is_x86:
        name, factors = (
            f"llvm.x86.avx512.vpdpbusd.{32 * k.lanes}",
            [_split(k, x, I32) for x in (left, weights)],
        )
    else:
        name, factors = "llvm.aarch64.neon.sdot.v4i32.v16i8", [_split(k, x, I8) for x in (left, weights)]
    return total.wrap(intrinsic(k.code, name, total.ir.type, total.ir, *factors))


def add_bfloat16_products(k: Builder, total: Vector, left: Vector, weights: Vector) -> Vector:
    """`total`, plus the two products of each lane. Both instructions take subnormal numbers for zero."""
    name = (
        f"llvm.x86.avx512bf16.dpbf16ps.{32 * k.lanes}"
        if k.target.is_x86
        else "llvm.aarch64.neon.bfdot.v4f32.v8bf16"
    )
    factors = (_split(k, factor, BFLOAT) for factor in (left, weights))
    return total.wrap(intrinsic(k.code, name, total.ir.type, total.ir, *factors))


def _pair_products(k: Builder, left: Vector, weights: Vector) -> Bits:
    """Written as LLVM recognizes x86's `pmaddwd`."""
    wide = ir.VectorType(I32, 2 * k.lanes)
    products = k.code.mul(*(k.code.sext(_split(k, factor, I16), wide) for factor in (left, weights)))
    picks = (ir.VectorType(I32, k.lanes)(list(range(first, 2 * k.lanes, 2))) for first in (0, 1))
    return Bits(k.code, k.code.add(*(k.code.shuffle_vector(products, products, lanes) for lanes in picks)))


def _split(k: Builder, register: Vector, element: Any) -> Any:
    return k.code.bitcast(register.ir, ir.VectorType(element, k.lanes * 32 // element.width))


MAX_HEIGHT = 6
_LATENCY = 8
"""Independent sums that it takes to keep the multiply-add units busy."""
_SMALL_TILE = 12


def max_width(target: Target) -> int:
    """Vectors per row of a tile: as many as leave registers for a row of B and an element of A."""
    return 4 if target.registers >= 32 else 2


@routine
def gemm_microkernel(
    k: Builder,
    height: Int,
    width: Int,
    depth: Int,
    a: Pointer,
    row_offsets: Pointer,
    column_offsets: Pointer,
    panel: Pointer,
    sums: Pointer,
    resume: Int,
    left_ahead: Pointer,
    left_step: Int,
    right_ahead: Pointer,
    right_step: Int,
    *,
    gathers: bool,
    arithmetic: Arithmetic = FLOATS,
) -> None:
    """`sums = A @ panel`, or `+=` if `resume`, for `height` rows of A and a panel `width` vectors wide.

    A row of A is contiguous unless the variant `gathers`. Rows of `sums` are `max_width` vectors apart.
    The last four arguments are two `Stream`s. That of A is left out where A is gathered, since its table
    tells what comes next, and in small tiles, whose loops have no time to spare.
    """
    a, panel = a.of(arithmetic.left), panel.of(arithmetic.right)
    streams = [Stream(right_ahead, right_step), Stream(left_ahead, left_step)]
    for rows in k.cases(height, MAX_HEIGHT):
        for vectors in k.cases(width, max_width(k.target)):
            places = [(row, vector) for row in range(rows) for vector in range(vectors)]
            homes = {(row, v): sums + (row * max_width(k.target) + v) * k.lanes for row, v in places}
            # A small tile alternates between two sets of sums.
            sets = 2 if len(places) < _LATENCY else 1
            totals = [{place: k.variable(k.vector(0)) for place in places} for _ in range(sets)]
            with k.when(resume != 0):
                for place, home in homes.items():
                    totals[0][place].value = k.load(home)
            lines = [a + row_offsets.word(row).load_int() for row in range(rows)]
            later = a + row_offsets.word(LOOKAHEAD).load_int() if gathers else None
            whole = depth - depth % sets
            for start, stop, step in [(k.integer(0), whole, sets), (whole, depth, 1)][:sets]:
                for first in k.range(start, stop, step):
                    for stream in streams[: 1 if gathers or len(places) <= _SMALL_TILE else 2]:
                        stream.prefetch(first)
                    for offset, total in enumerate(totals[:step]):
                        index = first + offset
                        column = column_offsets.word(index).load_int() if gathers else index * arithmetic.run
                        if later is not None:
                            (later + column).prefetch(level=2)
                        weights = [
                            arithmetic.load_weights(k, panel + (index * vectors + v) * k.lanes)
                            for v in range(vectors)
                        ]
                        for row, line in enumerate(lines):
                            element = k.broadcast((line + column).of("float32"))
                            for v, weight in enumerate(weights):
                                total[row, v].value = arithmetic.multiply_add(
                                    k, element, weight, total[row, v].value
                                )
            for place, home in homes.items():
                k.store(home, functools.reduce(arithmetic.add, (total[place].value for total in totals)))
            k.return_(0)


def multiply_in_registers(
    k: Builder,
    lines: Sequence[Pointer],
    panel: Pointer,
    vectors: int,
    depth: Int,
    streams: Sequence[Stream],
    column_offsets: Pointer | None = None,
    arithmetic: Arithmetic = FLOATS,
    steps: Iterable[Int] | None = None,
) -> list[list[Vector]]:
    """Emit a tile of floats in place, and give its sums. For a shallow one, a call would cost too much.

    `steps` is a loop over the depth, for a caller that has something to do on the way.
    """
    totals = [[k.variable(k.vector(0)) for _ in range(vectors)] for _ in lines]
    for index in steps or k.range(0, depth, hot=True):
        for stream in streams:
            stream.prefetch(index)
        column = index if column_offsets is None else column_offsets.word(index).load_int()
        weights = [k.load(panel + (index * vectors + vector) * k.lanes) for vector in range(vectors)]
        for line, sums in zip(lines, totals, strict=True):
            element = k.broadcast(line + column)
            for total, weight in zip(sums, weights, strict=True):
                total.value = arithmetic.multiply_add(k, element, weight, total.value)
    return [[total.value for total in sums] for sums in totals]
