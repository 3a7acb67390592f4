"""Inputs for tests, drawn from NumPy's global generator, and NumPy's versions of expected results."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.test_utils.sparse_samples import rand_sparse_ndarray
from gluonlike.core.context import Context
from gluonlike.core.types import Array, Shape


def random_arrays(*shapes: Shape) -> Any:
    """Standard normal NumPy arrays: one for one shape, else a list."""
    arrays = [np.random.standard_normal(shape).astype(np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: Shape, low: float = 0.0, high: float = 1.0, dtype: Any = np.float32
) -> list[Array]:
    """One NumPy array for each shape, drawn evenly between `low` and `high`."""
    return [np.random.uniform(low, high, shape).astype(dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` of the items, in random order."""
    return random.sample(list(population), k)


def rand_ndarray(
    shape: Shape,
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Callable[[Any], Any] | None = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> Any:
    """A standard normal array. With a sparse `stype`, the array of `rand_sparse_ndarray`."""
    if stype != "default":
        options = modifier_func, shuffle_csr_indices, ctx
        return rand_sparse_ndarray(shape, stype, density, dtype, distribution, None, None, *options)[0]
    return nd.array(random_arrays(shape), ctx, dtype)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> Shape:
    """A shape with `num_dim` sizes up to `dim`."""
    return _shape_within([dim] * num_dim, allow_zero_size)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> Shape:
    """Two random sizes, each from 1 (or 0 with `allow_zero_size`) up to and including its limit."""
    return _shape_within([dim0, dim1], allow_zero_size)


def rand_shape_3d(dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False) -> Shape:
    """Three random sizes, each from 1 (or 0 with `allow_zero_size`) up to and including its limit."""
    return _shape_within([dim0, dim1, dim2], allow_zero_size)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """A random point with integer coordinates. The upper bounds are excluded."""
    return np.random.randint(x_low, x_high), np.random.randint(y_low, y_high)


def create_vector(size: int, dtype: Any = np.int64) -> Any:
    """0, 1, ..., `size` - 1."""
    return nd.array(np.arange(size), dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: Any = np.int64) -> Any:
    """A matrix in which row `i` is full of `i`."""
    return nd.array(np.indices((rows, columns))[0], dtype=dtype)


def get_identity_mat(size: int) -> Any:
    """The float32 identity matrix of shape (size, size)."""
    return nd.array(np.eye(size))


def get_identity_mat_batch(size: int) -> Any:
    """Two identity matrices."""
    return nd.array([np.eye(size)] * 2)


def assign_each(the_input: Array, function: Callable[[Any], Any] | None) -> Array:
    """`function` of each element."""
    return np.array(the_input) if function is None else np.vectorize(function, [float])(the_input)


def assign_each2(input1: Array, input2: Array, function: Callable[[Any, Any], Any] | None) -> Array:
    """`function` of each pair of elements."""
    return np.array(input1) if function is None else np.vectorize(function, [float])(input1, input2)


def np_reduce(dat: Array, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> Any:
    """Reduce with a function that takes one axis at a time."""
    axes = tuple(range(dat.ndim)) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, dat.ndim)
    for each in sorted(axes, reverse=True):
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, axes) if keepdims else dat


def collapse_sum_like(a: Array, shape: Shape) -> Any:
    """Sum over the axes along which `shape` would be broadcast to that of `a`."""
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(tuple(axis for axis, size in enumerate(padded) if size == 1)).reshape(shape)


def _shape_within(limits: Sequence[int], allow_zero_size: bool) -> Shape:
    return tuple(np.random.randint(0 if allow_zero_size else 1, limit + 1) for limit in limits)
