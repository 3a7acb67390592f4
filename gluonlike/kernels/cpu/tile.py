"""The matrix micro-kernel, on which every product is built."""

import functools

from gluonlike.kernels.cpu.arithmetic import FLOATS, Arithmetic
from gluonlike.kernels.cpu.offsets import LOOKAHEAD
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import routine
from gluonlike.kernels.jit.target import Target
from gluonlike.kernels.jit.values import Int, Pointer

MAX_HEIGHT = 6
_LATENCY = 8
"""Independent sums that it takes to keep the multiply-add units busy."""


def max_width(target: Target) -> int:
    """Vectors per row of a tile: as many as leave registers for a row of B and an element of A."""
    return 4 if target.registers >= 32 else 2


@routine
def multiply_tile(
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
    ahead: Pointer,
    ahead_step: Int,
    *,
    gathers: bool,
    arithmetic: Arithmetic = FLOATS,
) -> None:
    """`sums = A @ panel`, or `+=` if `resume`, for `height` rows of A and a panel `width` vectors wide.

    A row of A is contiguous unless the variant `gathers`. Rows of `sums` are `max_width` vectors apart.
    Meanwhile, memory from `ahead` on is prefetched.
    """
    a, panel, ahead = a.of(arithmetic.left), panel.of(arithmetic.right), ahead.of(arithmetic.right)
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
                    (ahead + first * ahead_step).prefetch(level=2)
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
