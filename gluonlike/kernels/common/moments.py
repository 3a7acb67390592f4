"""Batch statistics in one pass over the data."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core.sizes import least
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.expression import record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.elementwise import Math, Number
from gluonlike.ops.nn.normalization import Moments

_SAMPLES = 16
_SHORTEST_RUN, _LONGEST_RUN = 16, 1 << 16
"""Shorter runs of one channel leave vectors part empty, and a longer one loses digits in a single sum."""


@implements(Moments, on="all")
def bind_moments(
    program: ProgramBuilder, op: Moments, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    """The shifted-data algorithm: sums around an estimate of the mean avoid cancellation in the variance."""
    (data,), channels = inputs, outputs[0].type.size
    rows, run = math.prod(data.shape[: op.axis]), math.prod(data.shape[op.axis + 1 :])
    if run != 1 and not _SHORTEST_RUN <= run <= _LONGEST_RUN:
        moved = View.contiguous(program.scratch(data.type.size), rows, run, channels)
        program.backend.copy(program, data.reshape(rows, channels, run).permute((0, 2, 1)), moved)
        data, rows, run = moved, rows * run, 1
    guess, *sums = (View.contiguous(program.scratch(channels), channels) for _ in range(3))
    totals = [total.address for total in sums]
    loop = functools.partial(program.backend.loop, program)

    def shares(m: Math, x: Number, guess: Number) -> Any:
        """Whole squares could overflow, or their sum, where their mean does not."""
        share = (x - guess) * (1 / (rows * run))
        return share, share * (x - guess)

    def finish(m: Math, guess: Number, error: Number, mean_square: Number) -> Any:
        return guess + error, m.maximum(mean_square - error * error, 0)

    count = least(rows, _SAMPLES)
    samples = data.reshape(rows, channels, run).narrow(0, 0, count, step=rows // count)
    if run == 1:
        samples = View(samples.address, samples.shape[:2], samples.strides[:2])
        loop(record(lambda m, x: x / count, inputs=1), samples.shape, [samples], [], [guess.address])
        loop(record(shares, inputs=2), (rows, channels), [data.reshape(rows, channels), guess], [], totals)
    else:

        def sum_runs(terms: Callable[..., Any], reads: Sequence[View], into: Sequence[Address]) -> None:
            shape = reads[0].shape[:2]
            parts = [View.contiguous(program.scratch(math.prod(shape)), *shape, 1) for _ in into]
            formula = record(lambda m, *xs: list(map(m.row_sum, terms(m, *xs))), inputs=len(reads))
            loop(formula, reads[0].shape, reads, parts)
            loop(record(lambda m, *xs: xs, len(into)), shape, [p.reshape(*shape) for p in parts], [], into)

        middles = samples.narrow(2, (run - _SHORTEST_RUN) // 2, _SHORTEST_RUN)
        sum_runs(lambda m, x: [x / (count * _SHORTEST_RUN)], [middles], [guess.address])
        sum_runs(shares, [data.reshape(rows, channels, run), guess.reshape(channels, 1)], totals)
    loop(record(finish, inputs=3), (channels,), [guess, *sums], [out.reshape(channels) for out in outputs])
