"""The table of distributions. Each row gives `_sample_NAME`, `_random_NAME` and `_random_NAME_like`."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from gluonlike.core import dispatch, effects
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT64, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import require_float, require_shape
from gluonlike.ops.elementwise import define
from gluonlike.ops.primitives import filled, view
from gluonlike.ops.random.sampling import LARGEST_RATE, Seeded, float_type, generator
from gluonlike.ops.tensor.creation import Source


class Distribution(NamedTuple):
    description: str
    defaults: dict[str, float]
    """The parameters as options. The type of a default is that of the option."""
    domain: str
    is_in_domain: Callable[..., Any]
    """Of finite parameters, as numbers or arrays."""
    draw: Callable[..., Array]
    """`draw(xp, generator, type, *parameters)`, with parameters in float64 that broadcast to the shape."""
    inputs: tuple[str, ...] = ()
    """The parameters as arrays, if their names differ."""


def _uniform(xp: Any, source: Any, type: ArrayType, low: Array, high: Array) -> Array:
    values = (low + (high - low) * source.random(type.shape)).astype(type.dtype)
    low, high = low.astype(type.dtype), high.astype(type.dtype)
    return xp.where(values == high, xp.nextafter(high, low), values)  # Rounding can reach the bound.


def _poisson(xp: Any, source: Any, type: ArrayType, rate: Array) -> Array:
    _HUGE_RATE.unless((rate <= LARGEST_RATE).all())
    return source.poisson(rate, type.shape)


def _negative_binomial(xp: Any, source: Any, type: ArrayType, k: Array, p: Array) -> Array:
    return _poisson(xp, source, type, source.standard_gamma(k, type.shape) * (1 - p) / p)


def _overdispersed(xp: Any, source: Any, type: ArrayType, mu: Array, alpha: Array) -> Array:
    factor = source.standard_gamma(1 / xp.where(alpha > 0, alpha, 1.0), type.shape) * alpha
    return _poisson(xp, source, type, mu * xp.where(alpha > 0, factor, 1.0))


_HUGE_RATE = DeferredCheck(ArgumentError, f"Cannot draw counts with a mean above {LARGEST_RATE:g}.")

DISTRIBUTIONS = {
    "uniform": Distribution(
        "the even distribution from `low` up to but not including `high`",
        {"low": 0.0, "high": 1.0},
        "any order",
        lambda low, high: True,
        _uniform,
    ),
    "normal": Distribution(
        "the normal distribution with the given mean and standard deviation",
        {"loc": 0.0, "scale": 1.0},
        "sigma >= 0",
        lambda mu, sigma: sigma >= 0,
        lambda xp, source, type, mu, sigma: mu + sigma * source.standard_normal(type.shape, FLOAT64),
        inputs=("mu", "sigma"),
    ),
    "gamma": Distribution(
        "the gamma distribution with shape `alpha` and scale `beta`",
        {"alpha": 1.0, "beta": 1.0},
        "alpha > 0 and beta > 0",
        lambda alpha, beta: (alpha > 0) & (beta > 0),
        lambda xp, source, type, alpha, beta: source.standard_gamma(alpha, type.shape) * beta,
    ),
    "exponential": Distribution(
        "the exponential distribution with mean `1 / lam`",
        {"lam": 1.0},
        "lam > 0",
        lambda lam: lam > 0,
        lambda xp, source, type, lam: -xp.log1p(-source.random(type.shape)) / lam,
    ),
    "poisson": Distribution(
        "the Poisson distribution with mean `lam`", {"lam": 1.0}, "lam >= 0", lambda lam: lam >= 0, _poisson
    ),
    "negative_binomial": Distribution(
        "the number of failures before the `k`-th success, if a trial succeeds with probability `p`",
        {"k": 1, "p": 1.0},
        "k > 0 and 0 < p <= 1",
        lambda k, p: (k > 0) & (p > 0) & (p <= 1),
        _negative_binomial,
    ),
    "generalized_negative_binomial": Distribution(
        "the negative binomial distribution with mean `mu` and variance `mu + alpha * mu ** 2`",
        {"mu": 1.0, "alpha": 1.0},
        "mu >= 0 and alpha >= 0",
        lambda mu, alpha: (mu >= 0) & (alpha >= 0),
        _overdispersed,
    ),
}


class SeededSamples(Seeded, name="_seeded_samples", in_mxnet=False):
    """Samples of a row of `DISTRIBUTIONS`."""

    inputs = ("seed", "*parameters")
    distribution: str

    def infer(self, seed: ArrayType, *parameters: ArrayType) -> ArrayType:
        return super().infer(seed)

    def forward(self, xp: Any, seed: Array, *parameters: Array) -> Array:
        row, wide = DISTRIBUTIONS[self.distribution], [array.astype(FLOAT64) for array in parameters]
        # NaN marks a missing value, and passes through as it does in arithmetic.
        is_missing = functools.reduce(operator.or_, map(xp.isnan, wide))
        wide = [xp.where(is_missing, 1.0, array) for array in wide]
        is_valid = row.is_in_domain(*wide)
        for array in wide:
            is_valid = xp.isfinite(array) & is_valid
        text = f"sample_{self.distribution} expects finite parameters with {row.domain}."
        DeferredCheck(ArgumentError, text).unless(is_valid.all())
        samples = row.draw(xp, generator(xp, seed), ArrayType(self.shape, self.dtype), *wide)
        return xp.where(is_missing, math.nan, samples)


class FromArrays(Op):
    """Draws an array of `shape` for each element of the parameters."""

    shape: Shape = ()
    dtype: DType | None = None

    def expand(self, *parameters: Operand) -> Any:
        outer = parameters[0].shape
        for name, parameter in zip(self.inputs, parameters, strict=True):
            require_shape(name, parameter.type, outer)
        spread = [view(parameter, outer + (1,) * len(self.shape)) for parameter in parameters]
        draw = SeededSamples(*float_type(outer + self.shape, self.dtype), self.name.removeprefix("_sample_"))
        return draw(effects.draw_seed(parameters[0]), *spread)


class FromNumbers(Source):
    def infer(self) -> ArrayType:
        row, values = DISTRIBUTIONS[self._distribution], self._values
        if not (all(map(math.isfinite, values)) and row.is_in_domain(*values)):
            given = " and ".join(map(str, values))
            raise ArgumentError(f"expects finite parameters with {row.domain}, but got {given}.")
        return float_type(vars(self)["shape"], vars(self)["dtype"])

    def expand(self) -> Any:
        seed = effects.draw_seed()
        parameters = [filled(seed, value, ArrayType((1,), FLOAT64)) for value in self._values]
        return SeededSamples(*self.infer(), self._distribution)(seed, *parameters)

    @property
    def _distribution(self) -> str:
        return self.name.removeprefix("_random_")

    @property
    def _values(self) -> list[float]:
        return [getattr(self, name) for name in DISTRIBUTIONS[self._distribution].defaults]


class Like(Op):
    """Draws in the shape and element type of `data`."""

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        sampler = REGISTRY[self.name.removesuffix("_like")]
        return dispatch.create_like(sampler(**self.attributes, shape=data.shape, dtype=data.type.dtype), data)


def _define_operators(name: str, row: Distribution) -> None:
    options = {option: type(default) for option, default in row.defaults.items()}
    define(
        FromArrays,
        f"_sample_{name}",
        [f"sample_{name}"],
        __doc__=f"For each element of the parameters, an array of `shape` samples of {row.description}.",
        inputs=row.inputs or tuple(row.defaults),
    )
    like: dict[str, Any] = {"__annotations__": options, **row.defaults}
    define(
        Like, f"_random_{name}_like", [], __doc__=f"In place of `data`, samples of {row.description}.", **like
    )
    if name not in ("uniform", "normal"):  # Those two have faster paths in `sampling`.
        layout: dict[str, Any] = {"shape": None, "ctx": "", "dtype": None}
        like["__annotations__"] = options | {"shape": Shape | None, "ctx": str, "dtype": DType | None}
        doc = f"Samples of {row.description}."
        define(FromNumbers, f"_random_{name}", [f"random_{name}"], __doc__=doc, **like, **layout)


for _name, _row in DISTRIBUTIONS.items():
    _define_operators(_name, _row)
