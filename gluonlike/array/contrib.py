"""The functions of `contrib` that are no single operator. They serve arrays and symbols alike."""

import math
from typing import Any

from gluonlike.array.sampling import Sampler
from gluonlike.core.context import Context
from gluonlike.core.types import FLOAT64, INT64
from gluonlike.errors import ArgumentError
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.unary import exp, log1p


def isfinite(data: Any) -> Any:
    """1 where `data` is neither infinite nor NaN, and 0 elsewhere."""
    return data * 0 == 0


def isnan(data: Any) -> Any:
    """1 where `data` is NaN, and 0 elsewhere."""
    return data != data


def isinf(data: Any) -> Any:
    """1 where `data` is infinite, and 0 elsewhere."""
    return (data * 0 != 0) * (data == data)


def rand_zipfian(
    true_classes: Any, num_sampled: int, range_max: int, ctx: Context | None = None
) -> tuple[Any, Any, Any]:
    """Candidates for a sampled softmax, and how often each true class and each candidate is expected.

    A draw is class `c` with probability `log((c + 2) / (c + 1)) / log(range_max + 1)`. Draws are int64, on
    `ctx` or else beside `true_classes`, and may repeat. The expected counts are float64.
    """
    if range_max < 1:
        raise ArgumentError(f"rand_zipfian expects range_max to be at least 1, but got {range_max}.")
    if ctx is not None:
        true_classes = true_classes.as_in_context(ctx)
    span = math.log(range_max + 1)
    draws = Sampler(type(true_classes)).uniform(0, span, (num_sampled,), FLOAT64, true_classes._ctx)
    sampled = Cast(INT64)(exp(draws) - 1) % range_max

    def expected_counts(classes: Any) -> Any:
        return log1p(1 / (Cast(FLOAT64)(classes) + 1)) * (num_sampled / span)

    return sampled, expected_counts(true_classes), expected_counts(sampled)
