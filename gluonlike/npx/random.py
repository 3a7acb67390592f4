"""Random arrays beyond NumPy's."""

from typing import Any

from gluonlike import np
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError
from gluonlike.np.operands import ArrayLike, Out, apply, as_array, as_shape, into
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.random import seed

__all__ = ["bernoulli", "normal_n", "seed", "uniform_n"]


def bernoulli(
    prob: ArrayLike = None,
    logit: ArrayLike = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
) -> np.ndarray:
    """1 with the probability `prob`, or with the log-odds `logit`, and else 0."""
    if (prob is None) == (logit is None):
        raise ArgumentError("bernoulli expects either prob or logit.")
    given = as_array(logit if prob is None else prob, ctx)
    given = given if ctx is None else given.as_in_ctx(ctx)
    chances = 1 / (1 + np.exp(-given)) if prob is None else given
    is_chance = ConstraintCheck("bernoulli expects probabilities from 0 to 1.")
    chances = chances * apply(is_chance, (chances >= 0) & (chances <= 1))
    draws = np.random.uniform(np.zeros_like(chances, "float64"), 1, size)
    return into(out, (draws < chances).astype(np.float32 if dtype is None else dtype))


def _size(batch_shape: Any, *parameters: ArrayLike) -> tuple[int, ...]:
    batch = () if batch_shape is None else as_shape(batch_shape, "batch_shape")
    return batch + np.broadcast_shapes(*map(np.shape, parameters))


def uniform_n(
    low: ArrayLike = 0.0,
    high: ArrayLike = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> np.ndarray:
    """`np.random.uniform`, with the axes `batch_shape` before those of the parameters."""
    return np.random.uniform(low, high, _size(batch_shape, low, high), dtype, ctx)


def normal_n(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> np.ndarray:
    """`np.random.normal`, with the axes `batch_shape` before those of the parameters."""
    return np.random.normal(loc, scale, _size(batch_shape, loc, scale), dtype, ctx)
