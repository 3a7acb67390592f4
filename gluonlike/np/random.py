"""Random arrays, from the one stream that `seed` sets.

Parameters are numbers or arrays, which broadcast to `size`. Without a size, the result has their shape.
Gradients reach those of continuous distributions, except `shape` of `gamma`, `chisquare`'s and `beta`'s.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gluonlike.core.context import Context
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.sizes import as_float
from gluonlike.core.types import FLOAT64, INT64, DType, as_dtype
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np import linalg, ufuncs
from gluonlike.np.creation import arange, asarray, full, ones_like, zeros
from gluonlike.np.joining import concatenate
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    as_array,
    as_shape,
    cast,
    chosen,
    create,
    floating,
    into,
    is_number,
    promoted,
    result_type,
)
from gluonlike.np.selection import take
from gluonlike.np.shapes import broadcast_shapes, reshape
from gluonlike.np.shapes import shape as shape_of
from gluonlike.np.sorting import argsort
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.ops.numpy.searching import AddAt
from gluonlike.ops.random.sampling import Multinomial, Normal, RandomIntegers, Uniform
from gluonlike.random import seed

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray

__all__ = [
    "beta",
    "chisquare",
    "choice",
    "exponential",
    "gamma",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "rayleigh",
    "seed",
    "shuffle",
    "standard_normal",
    "uniform",
    "weibull",
]


class _Draw:
    """The shape, type and device of one call's result, and its parameters as numbers or arrays."""

    def __init__(self, size: Any, dtype: Any, ctx: Context | None, *parameters: ArrayLike) -> None:
        self.ctx = ctx or next((each._ctx for each in parameters if isinstance(each, Operand)), None)
        given = [each if is_number(each) else as_array(each, self.ctx) for each in parameters]
        self.dtype = floating(result_type(0.0, *given)) if dtype is None else as_dtype(dtype)
        self.parameters: list[Any] = [each if is_number(each) else cast(each, self.dtype) for each in given]
        own = broadcast_shapes(*(each.shape for each in given if not is_number(each)))
        self.shape = own if size is None else as_shape(size, "size")
        if broadcast_shapes(own, self.shape) != self.shape:
            raise ShapeError(f"Parameters of shape {own} do not broadcast to size {self.shape}.")

    def of(self, sampler: Any, *options: Any, dtype: DType | None = None) -> ndarray:
        samples = create(
            sampler(*options, self.shape, dtype=self.dtype if dtype is None else dtype), self.ctx
        )
        return samples if self.shape else reshape(samples, ())

    def inside_unit(self) -> ndarray:
        """Even draws in float64 that are neither 0 nor 1, so that their logarithms are finite."""
        return self.of(Uniform, 2.0**-54, 1.0, dtype=FLOAT64)

    def standard_exponential(self) -> ndarray:
        return cast(-ufuncs.log(self.inside_unit()), self.dtype)

    def each(self, sampler: str, *parameters: Any) -> ndarray:
        """One draw in float64 for each element of the parameters."""
        arrays = (full(self.shape or 1, each, FLOAT64, ctx=self.ctx) for each in parameters)
        return reshape(apply(operator_named(sampler, (), FLOAT64), *arrays), self.shape)


def _checked(name: str, value: Any, may_be_zero: bool = True) -> Any:
    holds = value >= 0 if may_be_zero else value > 0
    message = f"Expected {name} to be {'zero or more' if may_be_zero else 'above zero'}."
    if not is_number(value):
        return value * apply(ConstraintCheck(message), holds)
    if not holds:
        raise ArgumentError(f"{message} It is {value}.")
    return value


def uniform(
    low: ArrayLike = 0.0,
    high: ArrayLike = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Draws spread evenly from `low` up to `high`."""
    low, high = (draw := _Draw(size, dtype, ctx, low, high)).parameters
    if is_number(low) and is_number(high):
        return into(out, draw.of(Uniform, as_float(low), as_float(high)))
    return into(out, low + (high - low) * draw.of(Uniform, 0.0, 1.0))


def normal(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Draws of the normal distribution with mean `loc` and standard deviation `scale`."""
    loc, scale = (draw := _Draw(size, dtype, ctx, loc, scale)).parameters
    if is_number(loc) and is_number(scale):
        return into(out, draw.of(Normal, as_float(loc), as_float(scale)))
    return into(out, loc + _checked("scale", scale) * draw.of(Normal, 0.0, 1.0))


def random(size: Any = None, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """Draws spread evenly from 0 up to 1."""
    return uniform(0, 1, size, dtype, ctx)


def standard_normal(size: Any = None, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """Normal draws with mean 0 and standard deviation 1."""
    return normal(0, 1, size, dtype, ctx)


def rand(*size: int, **options: Any) -> ndarray:
    """`random`, with one argument for each size."""
    return uniform(0, 1, size, **options)


def randn(*size: int, **options: Any) -> ndarray:
    """`standard_normal`, with one argument for each size."""
    return normal(0, 1, size, **options)


def randint(
    low: int,
    high: int | None = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Equally likely integers from `low` up to but not including `high`, or from 0 up to `low`."""
    bounds = as_shape((0, low) if high is None else (low, high), "low and high")
    return into(out, _Draw(size, INT64 if dtype is None else dtype, ctx).of(RandomIntegers, *bounds))


def lognormal(
    mean: ArrayLike = 0.0,
    sigma: ArrayLike = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Draws whose logarithms are normal."""
    return ufuncs.exp(normal(mean, sigma, size, dtype, ctx), out)


def _shifted(name: str, doc: str, standard: Callable[[ndarray], ndarray]) -> Callable[..., ndarray]:
    """A family of `loc + scale * standard(u)`, for `u` spread evenly between 0 and 1."""

    def function(
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Any = None,
        ctx: Context | None = None,
        out: Out = None,
    ) -> ndarray:
        loc, scale = (draw := _Draw(size, None, ctx, loc, scale)).parameters
        return into(out, loc + _checked("scale", scale) * cast(standard(draw.inside_unit()), draw.dtype))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


gumbel = _shifted(
    "gumbel", "Draws of Gumbel's distribution of maxima.", lambda u: -ufuncs.log(-ufuncs.log(u))
)
logistic = _shifted("logistic", "Draws of the logistic distribution.", lambda u: ufuncs.log(u / (1 - u)))
laplace = _shifted(
    "laplace",
    "Draws of the two-sided exponential distribution.",
    lambda u: ufuncs.copysign(ufuncs.log(2 * ufuncs.minimum(u, 1 - u)), u - 0.5),
)


def exponential(
    scale: ArrayLike = 1.0, size: Any = None, ctx: Context | None = None, out: Out = None
) -> ndarray:
    """Draws of the exponential distribution with mean `scale`."""
    (scale,) = (draw := _Draw(size, None, ctx, scale)).parameters
    return into(out, _checked("scale", scale) * draw.standard_exponential())


def rayleigh(
    scale: ArrayLike = 1.0, size: Any = None, ctx: Context | None = None, out: Out = None
) -> ndarray:
    """The lengths of pairs of normal draws with standard deviation `scale`."""
    (scale,) = (draw := _Draw(size, None, ctx, scale)).parameters
    return into(out, _checked("scale", scale) * ufuncs.sqrt(2 * draw.standard_exponential()))


def weibull(a: ArrayLike, size: Any = None, ctx: Context | None = None, out: Out = None) -> ndarray:
    """Draws of Weibull's distribution with shape `a`."""
    (a,) = (draw := _Draw(size, None, ctx, a)).parameters
    return into(out, draw.standard_exponential() ** (1 / _checked("a", a, may_be_zero=False)))


def pareto(a: ArrayLike, size: Any = None, ctx: Context | None = None, out: Out = None) -> ndarray:
    """Draws of Pareto's second distribution, which starts at 0, with shape `a`."""
    (a,) = (draw := _Draw(size, None, ctx, a)).parameters
    return ufuncs.expm1(draw.standard_exponential() / _checked("a", a, may_be_zero=False), out)


def power(a: ArrayLike, size: Any = None, ctx: Context | None = None, out: Out = None) -> ndarray:
    """Draws from 0 to 1 with density `a * x ** (a - 1)`."""
    (a,) = (draw := _Draw(size, None, ctx, a)).parameters
    return ufuncs.exp(-draw.standard_exponential() / _checked("a", a, may_be_zero=False), out)


def gamma(
    shape: ArrayLike,
    scale: ArrayLike = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Draws of the gamma distribution."""
    shape, scale = (draw := _Draw(size, dtype, ctx, shape, scale)).parameters
    return into(out, _checked("scale", scale) * cast(draw.each("_sample_gamma", shape, 1), draw.dtype))


def chisquare(df: ArrayLike, size: Any = None, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """Sums of `df` squared standard normal draws."""
    return gamma(df / 2 if is_number(df) else as_array(df, ctx) / 2, 2, size, dtype, ctx)


def beta(
    a: ArrayLike, b: ArrayLike, size: Any = None, dtype: Any = None, ctx: Context | None = None
) -> ndarray:
    """Draws of the beta distribution."""
    draw = _Draw(size, dtype, ctx, a, b)
    # Logarithms of gamma draws, which would themselves both underflow for small parameters.
    first, second = (
        ufuncs.log(draw.each("_sample_gamma", each + 1, 1))
        + ufuncs.log(draw.inside_unit())
        / _checked("a and b", each if is_number(each) else each.detach(), False)
        for each in draw.parameters
    )
    return cast(1 / (1 + ufuncs.exp(second - first)), draw.dtype)


def poisson(lam: ArrayLike = 1.0, size: Any = None, ctx: Context | None = None) -> ndarray:
    """Counts of Poisson's distribution with mean `lam`, as int64."""
    draw = _Draw(size, FLOAT64, ctx, lam)
    return cast(draw.each("_sample_poisson", *draw.parameters), INT64)


def multivariate_normal(
    mean: ArrayLike, cov: ArrayLike, size: Any = None, check_valid: None = None, tol: None = None
) -> ndarray:
    """Normal vectors with this mean and covariance. `size` counts vectors, of all the means of a batch."""
    chosen("check_valid and tol", check_valid or tol, (None,))
    mean, cov = promoted(mean, cov, to=floating)
    values, vectors = linalg.eigh(cov)
    is_covariance = ConstraintCheck("multivariate_normal expects a positive semidefinite cov.")
    values = values * apply(is_covariance, values >= -1e-5 * abs(values).max(-1, keepdims=True))
    # The symmetric root does not depend on how the eigenvectors were chosen.
    root = vectors * ufuncs.sqrt(ufuncs.maximum(values, 0))[..., None, :] @ vectors.mT
    shape = *(() if size is None else as_shape(size, "size")), *broadcast_shapes(mean.shape, cov.shape[:-1])
    return mean + (root @ normal(0, 1, (*shape, 1), mean.dtype, mean.ctx))[..., 0]


def _categories(p: ndarray, count: int) -> ndarray:
    return apply(Multinomial((count,), dtype=INT64), p)


def multinomial(n: int, pvals: ArrayLike, size: Any = None) -> ndarray:
    """How often each outcome occurs in `n` trials. The last has whatever probability the others leave."""
    p = cast(as_array(pvals), FLOAT64)
    rest = 1 - p[:-1].sum(keepdims=True)
    is_distribution = ConstraintCheck("multinomial expects pvals whose sum is at most 1.")
    p = concatenate([p[:-1], ufuncs.maximum(rest, 0)]) * apply(is_distribution, rest > -1e-5)
    runs = math.prod(shape := () if size is None else as_shape(size, "size"))
    starts = arange(runs, dtype=INT64, ctx=p.ctx)[:, None] * p.size
    slots = reshape(reshape(_categories(p, runs * n), (runs, n)) + starts, -1)
    return reshape(
        apply(AddAt(), zeros(runs * p.size, INT64, ctx=p.ctx), slots, ones_like(slots)), (*shape, p.size)
    )


def choice(
    a: ArrayLike,
    size: Any = None,
    replace: bool = True,
    p: ArrayLike = None,
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """Entries of `a`, or integers below it, with the probabilities `p` or else equal ones."""
    ctx = ctx or next((each._ctx for each in (a, p) if isinstance(each, Operand)), None)
    total = as_shape(a, "a")[0] if is_number(a) else shape_of(a)[0]
    count = math.prod(shape := () if size is None else as_shape(size, "size"))
    if not replace and count > total:
        raise ArgumentError(f"Cannot choose {count} of {total} entries without replacement.")
    if p is not None and shape_of(p := asarray(p, FLOAT64, ctx)) != (total,):
        raise ShapeError(f"choice expects {total} probabilities, but got shape {p.shape}.")
    if replace:
        picks = randint(total, size=count, ctx=ctx) if p is None else _categories(p, count)
    elif p is None:
        picks = permutation(total, ctx)[:count]
    else:  # Each entry gets a waiting time, and the earliest win.
        is_enough = ConstraintCheck("choice expects no negative probability, and enough that are above zero.")
        p = p * apply(is_enough, (p >= 0) & ((p > 0).sum() >= count))
        picks = argsort(_Draw(total, FLOAT64, ctx).standard_exponential() / p)[:count]
    picks = reshape(picks, shape)
    return into(out, picks if is_number(a) else take(as_array(a, ctx), picks, 0))


def permutation(x: ArrayLike, ctx: Context | None = None) -> ndarray:
    """The entries of the first axis, or the integers below `x`, in a random order."""
    entries = arange(x, dtype=INT64, ctx=ctx) if is_number(x) else as_array(x, ctx)
    return apply(operator_named("_shuffle"), entries)


def shuffle(x: ndarray) -> None:
    """Put the entries of the first axis in a random order, in place."""
    if not isinstance(x, Operand):
        raise TypeError(f"shuffle expects an np array, but got {type(x).__name__}. Use random.shuffle.")
    x[...] = permutation(x)
