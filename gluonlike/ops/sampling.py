"""Random arrays. Each operator draws a key, and hands it to a pure function."""

import math
from typing import Any, ClassVar

import numpy as np

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT32, INT32, INT64, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.ops import unary
from gluonlike.ops.casting import cast, require_numbering
from gluonlike.ops.checks import require_float
from gluonlike.ops.creation import Source, new_type
from gluonlike.ops.generators import generator
from gluonlike.ops.indexing import TakeAlong
from gluonlike.ops.primitives import view

_NOT_PROBABILITIES = DeferredCheck(
    ArgumentError,
    "multinomial expects probabilities that are finite, not negative and not all zero. "
    "Apply softmax() to scores first.",
)


def float_type(shape: Shape | None, dtype: DType | None) -> ArrayType:
    if dtype is not None and dtype.kind != "f":
        raise DTypeError(f"expects a floating-point dtype, but got {dtype}. Use randint for integers.")
    return new_type(shape or (), FLOAT32 if dtype is None else dtype)


class Seeded(Op):
    """An array that is a pure function of a key."""

    inputs: ClassVar[tuple[str, ...]] = ("seed",)
    shape: Shape
    dtype: DType

    def infer(self, seed: ArrayType) -> ArrayType:
        return ArrayType(self.shape, self.dtype)


class SeededUniform(Seeded, name="_seeded_uniform", in_mxnet=False):
    low: float
    high: float

    def forward(self, xp: Any, seed: Array) -> Array:
        values = generator(xp, seed).random(self.shape)
        values *= self.high - self.low
        values += self.low
        values = values.astype(self.dtype)
        # Rounding can reach the excluded bound.
        low, high = self.dtype.type(self.low), self.dtype.type(self.high)
        xp.copyto(values, np.nextafter(high, low), where=values == high)
        return values


class SeededNormal(Seeded, name="_seeded_normal", in_mxnet=False):
    loc: float
    scale: float

    def forward(self, xp: Any, seed: Array) -> Array:
        values = generator(xp, seed).standard_normal(self.shape, np.promote_types(self.dtype, FLOAT32))
        return values * self.scale + self.loc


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
        chosen = xp.empty(draws.shape, INT64)
        for row in range(len(weights)):
            chosen[row] = xp.searchsorted(bounds[row], draws[row], "right")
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
