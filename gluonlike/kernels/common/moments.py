"""Batch statistics in one pass over the data."""

import functools
from collections.abc import Sequence
from typing import Any

from gluonlike.core.sizes import least
from gluonlike.kernels.expression import record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.elementwise import Math, Number
from gluonlike.ops.nn.normalization import Moments

_SAMPLES = 16


@implements(Moments, on="all")
def bind_moments(
    program: ProgramBuilder, op: Moments, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    """The shifted-data algorithm: sums around an estimate of the mean avoid cancellation in the variance."""
    channels = outputs[0].type.size
    rows = inputs[0].type.size // channels
    data = inputs[0].reshape(rows, channels)
    guess, *sums = (View.contiguous(program.scratch(channels), channels) for _ in range(3))

    count = least(rows, _SAMPLES)
    samples = data.narrow(0, 0, count, step=rows // count)
    loop = functools.partial(program.backend.loop, program)
    loop(record(lambda m, x: x / count, inputs=1), samples.shape, [samples], [], [guess.address])

    def shares(m: Math, x: Number, guess: Number) -> Any:
        """Whole squares could overflow, or their sum, where their mean does not."""
        share = (x - guess) * (1 / rows)
        return share, share * (x - guess)

    loop(record(shares, inputs=2), data.shape, [data, guess], [], [total.address for total in sums])

    def finish(m: Math, guess: Number, error: Number, mean_square: Number) -> Any:
        return guess + error, m.maximum(mean_square - error * error, 0)

    loop(record(finish, inputs=3), (channels,), [guess, *sums], outputs)
