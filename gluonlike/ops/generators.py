"""Random numbers from a key that lies in an array."""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import Array, DType, Shape
from gluonlike.ops.elementwise import array_math

LARGEST_RATE = 1e15
"""The largest Poisson mean whose counts float64 holds exactly, with room to spare."""


def generator(xp: Any, seed: Array) -> Any:
    """NumPy's generator on the host. CuPy's would need the key read back, so a GPU hashes counters."""
    return np.random.default_rng(int(seed[0])) if xp is np else CounterGenerator(xp, seed)


class CounterGenerator:
    """SplitMix64, whose n-th word is a function of the key and n. It has some of NumPy's samplers."""

    def __init__(self, xp: Any, seed: Array) -> None:
        self._xp, self._key = xp, seed.view(xp.uint64)
        self._drawn = 0

    def words(self, shape: Shape) -> Array:
        """The next 64-bit words of the stream."""
        first, self._drawn = self._drawn + 1, self._drawn + math.prod(shape)
        bits = self._xp.arange(first, self._drawn + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        bits += self._key
        bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
        return (bits ^ bits >> 31).reshape(shape)

    def random(self, shape: Shape) -> Array:
        return (self.words(shape) >> 11) * 2.0**-53

    def standard_normal(self, shape: Shape, dtype: DType) -> Array:
        """The transform of Box and Muller."""
        xp = self._xp
        radius = xp.sqrt(-2 * xp.log1p(-self.random(shape)))
        return (radius * xp.cos(math.tau * self.random(shape))).astype(dtype)

    def standard_gamma(self, alpha: Array, shape: Shape) -> Array:
        """By the inverse of the distribution function. Rejection would have to ask the host when to stop."""
        return array_math(self._xp).gammaincinv(alpha, self.random(shape))

    def poisson(self, rate: Array, shape: Shape) -> Array:
        """The first count at which the distribution function exceeds a uniform draw, found bit by bit."""
        xp, draws = self._xp, self.random(shape)
        # Counts more than 10 deviations from the mean are rarer than any draw.
        counts = xp.broadcast_to(xp.maximum(xp.floor(rate - 10 * xp.sqrt(rate)), 0), shape)
        for bit in reversed(range(int(20 * math.sqrt(LARGEST_RATE)).bit_length())):
            higher = counts + 2**bit
            counts = xp.where(array_math(xp).pdtr(higher - 1, rate) <= draws, higher, counts)
        return counts

    def integers(self, low: int, high: int, shape: Shape, dtype: DType) -> Array:
        """The span times a fraction of 128 bits, as 64 would favour some values of a wide span."""
        offsets = self.words(shape)
        if (span := high - low) < 2**64:
            remainder = offsets * np.uint64(span)
            carry = remainder + _high_product(self.words(shape), span) < remainder
            offsets = _high_product(offsets, span) + carry
        return (offsets + np.uint64(low % 2**64)).astype(dtype)


def _high_product(words: Array, factor: int) -> Array:
    """The upper 64 bits of each product."""
    half = np.uint64(2**32 - 1)
    upper, lower = words >> 32, words & half
    factor_upper, factor_lower = map(np.uint64, divmod(factor, 2**32))
    first = upper * factor_lower + (lower * factor_lower >> 32)
    second = lower * factor_upper + (first & half)
    return upper * factor_upper + (first >> 32) + (second >> 32)
