"""Random arrays and permutations. Each operator draws a key, and hands it to a pure function."""

import math
from typing import Any, ClassVar

import numpy as np

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT32, INT32, INT64, Array, ArrayType, DType, Shape, kind_of
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.elementwise import array_math
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import cast, require_numbering
from gluonlike.ops.nn.dropout import random_bits
from gluonlike.ops.primitives import view
from gluonlike.ops.tensor.creation import Source, new_type
from gluonlike.ops.tensor.gather import TakeAlong, take_entries

LARGEST_RATE = 1e15
"""The largest Poisson mean whose counts float64 holds exactly, with room to spare."""


def generator(xp: Any, seed: Array) -> Any:
    """NumPy's generator on the host. CuPy's would need the key read back, so a GPU hashes counters."""
    return np.random.default_rng(int(seed[0])) if xp is np else CounterGenerator(xp, seed)


class CounterGenerator:
    """A counter-based generator, SplitMix64: word n depends only on the key and n. It has some samplers."""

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


_NOT_PROBABILITIES = DeferredCheck(
    ArgumentError,
    "multinomial expects probabilities that are finite, not negative and not all zero. "
    "Apply softmax() to scores first.",
)


def float_type(shape: Shape | None, dtype: DType | None) -> ArrayType:
    if dtype is not None and kind_of(dtype) != "f":
        raise DTypeError(f"expects a floating-point dtype, but got {dtype}. Use randint for integers.")
    return new_type(shape or (), FLOAT32 if dtype is None else dtype)


class Seeded(Op):
    """An array that is a pure function of a key."""

    inputs: ClassVar[tuple[str, ...]] = ("seed",)
    shape: Shape
    dtype: DType

    def infer(self, seed: ArrayType) -> ArrayType:
        return ArrayType(self.shape, self.dtype)


class SeededFloats(Seeded):
    @property
    def is_hashed(self) -> bool:
        """Whether the host draws these from hashed counters, as a kernel can. A few do not pay for one."""
        return self.dtype == FLOAT32 and 1 << 15 <= math.prod(self.shape) < 1 << 31


def _hashed(seed: Array, count: int) -> Array:
    return random_bits(np.arange(count, dtype=np.uint32), *seed.view(np.uint32))


def _fractions(bits: Array) -> Array:
    """Above 0, so that they have a logarithm, and up to 1."""
    return ((bits >> 1).astype(FLOAT32) + 0.5) * 2.0**-31


class SeededUniform(SeededFloats, name="_seeded_uniform", in_mxnet=False):
    low: float
    high: float

    @property
    def is_hashed(self) -> bool:
        return super().is_hashed and 0 < self.high - self.low < 1e38

    @property
    def highest(self) -> float:
        """The last value before the excluded bound, which rounding can reach."""
        return float(np.nextafter(self.dtype.type(self.high), self.dtype.type(self.low)))

    def forward(self, xp: Any, seed: Array) -> Array:
        if xp is np and self.is_hashed:
            fractions = _fractions(_hashed(seed, math.prod(self.shape)))
            return np.minimum(fractions * (self.high - self.low) + self.low, self.highest)
        values = generator(xp, seed).random(self.shape)
        values *= self.high - self.low
        values += self.low
        values = values.astype(self.dtype)
        xp.copyto(values, self.dtype.type(self.highest), where=values == self.dtype.type(self.high))
        return values


class SeededNormal(SeededFloats, name="_seeded_normal", in_mxnet=False):
    loc: float
    scale: float

    def forward(self, xp: Any, seed: Array) -> Array:
        if xp is np and self.is_hashed:
            values = _hashed_normal(seed, math.prod(self.shape))
        else:
            values = generator(xp, seed).standard_normal(self.shape, np.promote_types(self.dtype, FLOAT32))
        return values * self.scale + self.loc


def _hashed_normal(seed: Array, count: int) -> Array:
    """The transform of Box and Muller on hashed counters. Its sines come first, and then its cosines."""
    first, second = _hashed(seed, count + count % 2).reshape(2, -1)
    radius = np.sqrt(-2 * np.log(_fractions(first)))
    angle = ((second >> 9) + 0.5 - 2**22) * (
        math.pi * 2.0**-23
    )  # Half of the circle. A sign gives the other.
    return np.concatenate([radius * np.sin(angle), radius * np.cos(angle) * (1.0 - 2 * (second & 1))])[:count]


class SeededIntegers(Seeded, name="_seeded_integers", in_mxnet=False):
    low: int
    high: int

    def forward(self, xp: Any, seed: Array) -> Array:
        return generator(xp, seed).integers(self.low, self.high, self.shape, self.dtype)


class SeededChoice(Op, name="_seeded_choice", in_mxnet=False):
    """For each row of weights, `count` column numbers, drawn in proportion to them."""

    inputs = ("weights", "seed")
    count: int

    def infer(self, weights: ArrayType, seed: ArrayType) -> ArrayType:
        return ArrayType((weights.shape[0], self.count), INT64)

    def forward(self, xp: Any, weights: Array, seed: Array) -> Array:
        totals = weights.sum(1, xp.float64, keepdims=True)
        _NOT_PROBABILITIES.unless((weights >= 0).all() & ((totals > 0) & xp.isfinite(totals)).all())
        bounds = weights.cumsum(1, xp.float64)
        draws = generator(xp, seed).random((len(weights), self.count)) * bounds[:, -1:]
        if len(weights) == 1:
            return xp.searchsorted(bounds[0], draws[0], "right")
        # A binary search in all rows at once.
        classes, chosen = weights.shape[1], xp.zeros(draws.shape, INT64)
        for bit in reversed(range((classes - 1).bit_length())):
            further = xp.minimum(chosen + (1 << bit), classes - 1)
            chosen = xp.where(xp.take_along_axis(bounds, further - 1, 1) <= draws, further, chosen)
        return chosen


class Uniform(Source, name="_random_uniform", aliases=["random_uniform", "uniform"]):
    """Samples spread evenly from `low` up to but not including `high`."""

    low: float = 0.0
    high: float = 1.0
    shape: Shape | None = None
    ctx: str = ""
    dtype: DType | None = None

    def infer(self) -> ArrayType:
        if not math.isfinite(self.high - self.low):
            raise ArgumentError(f"expects finite bounds, but got {self.low} and {self.high}.")
        return float_type(self.shape, self.dtype)

    def expand(self) -> Any:
        return SeededUniform(*self.infer(), self.low, self.high)(effects.draw_seed())


class Normal(Source, name="_random_normal", aliases=["random_normal", "normal"]):
    """Samples of the normal distribution with mean `loc` and standard deviation `scale`."""

    loc: float = 0.0
    scale: float = 1.0
    shape: Shape | None = None
    ctx: str = ""
    dtype: DType | None = None

    def infer(self) -> ArrayType:
        if not self.scale >= 0:
            raise ArgumentError(f"expects a scale of zero or more, but got {self.scale}.")
        return float_type(self.shape, self.dtype)

    def expand(self) -> Any:
        return SeededNormal(*self.infer(), self.loc, self.scale)(effects.draw_seed())


class RandomIntegers(Source, name="_random_randint", aliases=["random_randint"]):
    """Equally likely integers from `low` up to but not including `high`."""

    low: int
    high: int
    shape: Shape | None = None
    ctx: str = ""
    dtype: DType | None = None

    def infer(self) -> ArrayType:
        dtype = INT32 if self.dtype is None else self.dtype
        if dtype.kind not in "iu":
            raise DTypeError(f"expects an integer dtype, but got {dtype}.")
        if not np.iinfo(dtype).min <= self.low < self.high <= np.iinfo(dtype).max + 1:
            raise ArgumentError(
                f"expects low < high, both in the range of {dtype}, but got {self.low} and {self.high}."
            )
        return new_type(self.shape or (), dtype)

    def expand(self) -> Any:
        return SeededIntegers(*self.infer(), self.low, self.high)(effects.draw_seed())


class Multinomial(Op, name="_sample_multinomial", aliases=["sample_multinomial"]):
    """An array of `shape` draws from each distribution along the last axis of `data`.

    With `get_prob`, also the logarithm of each draw's probability, which is differentiable.
    """

    shape: Shape = ()
    get_prob: bool = False
    dtype: DType = INT32

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1") if self.get_prob else ("output",)

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        require_numbering(data.shape[-1], "classes", self.dtype)
        shape = new_type(data.shape[:-1] + self.shape, self.dtype).shape
        rows = view(data, (math.prod(data.shape[:-1]), data.shape[-1]))
        chosen = SeededChoice(math.prod(self.shape))(rows, effects.draw_seed(data))
        draws = view(cast(chosen, self.dtype), shape)
        return [draws, view(unary.log(TakeAlong(1)(rows, chosen)), shape)] if self.get_prob else draws


class SeededPermutation(Seeded, name="_seeded_permutation", in_mxnet=False):
    def forward(self, xp: Any, seed: Array) -> Array:
        return xp.argsort(generator(xp, seed).random(self.shape))


class Shuffle(Op, name="_shuffle", aliases=["shuffle"]):
    """`data` with the entries of its first axis in a random order."""

    def expand(self, data: Operand) -> Any:
        return take_entries(data, 0, SeededPermutation(data.shape[:1], INT64)(effects.draw_seed(data)))


class SeededZipfian(Op, name="_seeded_zipfian", in_mxnet=False):
    """Each class gets an exponential waiting time, and the earliest win. No draw has to be rejected."""

    inputs = ("seed",)
    classes: int
    rows: int
    count: int

    def output_names(self) -> tuple[str, ...]:
        return ("samples", "tries")

    def infer(self, seed: ArrayType) -> list[ArrayType]:
        return [ArrayType((self.rows, self.count), INT64), ArrayType((self.rows,), INT64)]

    def forward(self, xp: Any, seed: Array) -> list[Array]:
        source = generator(xp, seed)
        chances = xp.log1p(1 / (xp.arange(self.classes) + 1)) / math.log(self.classes + 1)
        waits = -xp.log1p(-source.random((self.rows, self.classes))) / chances
        samples = xp.argsort(waits)[:, : self.count]
        taken = chances[samples].cumsum(1)[:, :-1]
        # Before each new class, the draws that repeat an earlier one are geometric.
        repeats = xp.floor(xp.log1p(-source.random(taken.shape)) / xp.log(taken))
        return [samples, repeats.sum(1) + self.count]


class UniqueZipfian(Source, name="_sample_unique_zipfian"):
    """Rows of distinct classes below `range_max`, and how many draws with replacement each row took.

    A draw is class `c` with probability `log((c + 2) / (c + 1)) / log(range_max + 1)`.
    """

    range_max: int
    shape: Shape = ()

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def expand(self) -> Any:
        if len(self.shape) != 2 or min(self.shape) < 1 or self.shape[1] > self.range_max:
            raise ArgumentError(
                f"expects shape (rows, count) with a count from 1 to {self.range_max}, but got {self.shape}."
            )
        return SeededZipfian(self.range_max, *self.shape)(effects.draw_seed())
