"""Checking that `generator(count)` draws from the right distribution."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.nn.parameter import to_numpy

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(ppf: Callable[[float], float], nbuckets: int) -> tuple[list[Any], list[float]]:
    """Equally likely intervals from a quantile function, and their probabilities."""
    return list(pairwise(ppf(index / nbuckets) for index in range(nbuckets + 1))), [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the mean is within three standard errors of `mu`."""
    return bool(abs(to_numpy(generator(nsamples)).mean(dtype=float) - mu) < 3 * sigma / nsamples**0.5)


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the variance is within three of a normal distribution's standard errors of `sigma ** 2`."""
    variance = to_numpy(generator(nsamples)).var(ddof=1, dtype=float)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * (2 / (nsamples - 1)) ** 0.5)


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, Array, Array]:
    """The p-value of Pearson's test, and the observed and expected counts.

    A bucket is a value, or a pair that stands for `low <= x < high`.
    """
    from scipy.special import chdtrc

    draws = to_numpy(generator(nsamples))
    hits = ((each[0] <= draws) & (draws < each[1]) if np.ndim(each) else draws == each for each in buckets)
    observed, expected = np.array([hit.sum() for hit in hits]), nsamples * np.array(probs, float)
    statistic = ((observed - expected) ** 2 / expected).sum()
    return float(chdtrc(len(buckets) - 1, statistic)), observed, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of `nrepeat` tests. Fails unless the fraction `success_rate` of them exceeds `alpha`."""
    p_values = [chi_square_check(generator, buckets, probs, nsamples)[0] for _ in range(nrepeat)]
    if sum(p > alpha for p in p_values) < success_rate * nrepeat:
        raise AssertionError(f"The draws do not fit the probabilities {probs}: the p-values are {p_values}.")
    return p_values
