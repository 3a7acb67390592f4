"""Making arrays. They are float32 and on the current context unless told otherwise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike import nd
from gluonlike.array.ndarray import as_numbers
from gluonlike.core.context import Context
from gluonlike.core.numpy_mode import as_numpy
from gluonlike.core.operand import Operand, operator_named, scalar_operator
from gluonlike.core.sizes import as_float
from gluonlike.core.state import state
from gluonlike.core.tree import arrays_in
from gluonlike.core.types import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType, as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.nd.dlpack import is_on_gpu
from gluonlike.np import ufuncs
from gluonlike.np.elementwise import choose_by
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    as_array,
    as_arrays,
    as_scalar,
    as_shape,
    cast,
    chosen,
    create,
    dtype_of,
    filled,
    floating,
    from_host,
    holding,
    into,
    is_integral,
    is_number,
    promoted,
    require_in_range,
    result_type,
)
from gluonlike.np.shapes import broadcast_arrays, broadcast_to, moveaxis, reshape
from gluonlike.ops.tensor.creation import Arange

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def _dtype(given: Any, default: DType = FLOAT32) -> DType:
    return default if given is None else as_dtype(given)


def array(object: ArrayLike, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A copy of an array of any library, in its own type. Lists and numbers give float32, or bool."""
    if isinstance(object, Operand):
        copy = as_array(object).astype(_dtype(dtype, dtype_of(object)))
        return copy if ctx is None else copy.as_in_context(ctx)
    if is_on_gpu(object):
        return as_numpy(nd.array(object, ctx, object.dtype if dtype is None else dtype))
    is_computed = (state.recording or state.trace is not None) and next(arrays_in(object), None) is not None
    values = as_array(object, ctx) if is_computed else as_numbers(object)
    keeps_type = isinstance(object, numpy.ndarray) or values.dtype == BOOL
    dtype = _dtype(dtype, holding(values.dtype) if keeps_type else FLOAT32)
    return array(values, dtype, ctx) if is_computed else from_host(values, dtype, ctx)


def asarray(a: ArrayLike, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """`array`, without a copy where `a` already fits."""
    if not isinstance(a, Operand):
        return array(a, dtype, ctx)
    return cast(as_array(a), dtype) if ctx is None else cast(as_array(a), dtype).as_in_context(ctx)


ascontiguousarray = asarray


def copy(a: ArrayLike) -> ndarray:
    """The same values in new memory."""
    return as_array(a).copy()


def full(
    shape: Any,
    fill_value: ArrayLike,
    dtype: Any = None,
    order: str = "C",
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """An array filled with a number, or with an array that is broadcast."""
    chosen("order", order, "C")
    if not is_number(fill_value):
        return into(out, broadcast_to(asarray(fill_value, dtype, ctx), shape))
    natural = BOOL if result_type(fill_value) == BOOL else FLOAT32
    return into(out, filled(fill_value, _dtype(dtype, natural), ctx, as_shape(shape)))


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> ndarray:
    """An array of zeros."""
    return full(shape, 0, dtype, order, ctx)


def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> ndarray:
    """An array of ones."""
    return full(shape, 1, dtype, order, ctx)


def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> ndarray:
    """An array whose contents are not to be relied on."""
    return zeros(shape, dtype, order, ctx)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: Any = None,
    order: str = "C",
    ctx: Context | None = None,
    out: Out = None,
) -> ndarray:
    """`full`, with the shape of `a`, and by default its type and device."""
    chosen("order", order, "CKA")
    result = apply(operator_named("zeros_like"), cast(as_array(a), dtype))
    if not is_number(fill_value):
        result = result + asarray(fill_value, result.dtype, result.ctx)
    elif fill_value and dtype_of(result) == BOOL:
        result = ~result
    elif fill_value:
        require_in_range(fill_value, dtype_of(result))
        result = apply(scalar_operator("_plus_scalar", fill_value), result)
    return into(out, result if ctx is None else result.as_in_context(ctx))


def zeros_like(
    a: ArrayLike, dtype: Any = None, order: str = "C", ctx: Context | None = None, out: Out = None
) -> ndarray:
    """Zeros in the shape of `a`, and by default its type and device."""
    return full_like(a, 0, dtype, order, ctx, out)


def ones_like(
    a: ArrayLike, dtype: Any = None, order: str = "C", ctx: Context | None = None, out: Out = None
) -> ndarray:
    """Ones in the shape of `a`, and by default its type and device."""
    return full_like(a, 1, dtype, order, ctx, out)


def empty_like(
    prototype: ArrayLike, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None
) -> ndarray:
    """`empty`, by default with the shape, type and device of `prototype`."""
    like = zeros_like(prototype, dtype, order)
    return like if shape is None else zeros(shape, like.dtype, ctx=like.ctx)


def arange(
    start: float,
    stop: float | None = None,
    step: float | None = 1,
    dtype: Any = None,
    ctx: Context | None = None,
) -> ndarray:
    """Numbers `step` apart in `[start, stop)`, or in `[0, start)` without `stop`."""
    bounds = (0, start) if stop is None else (start, stop)
    first, last, stride = (as_scalar(each) for each in (*bounds, 1 if step is None else step))
    if type(first) is int and abs(first) > 2**52 and _dtype(dtype) == INT64:  # The operator takes floats.
        return first + arange(0, last - first, stride, dtype, ctx)
    return create(Arange(as_float(first), as_float(last), as_float(stride), dtype=_dtype(dtype)), ctx)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance too."""
    if (num := as_shape(num, "num")[0]) < 0:
        raise ArgumentError(f"linspace expects zero or more values, but got num={num}.")
    natural = floating(result_type(start, stop))
    with ctx or as_arrays(start, stop)[0].ctx:
        first, last = broadcast_arrays(*promoted(start, stop, to=lambda _: FLOAT64))
    counts = reshape(arange(num, dtype=FLOAT64, ctx=first.ctx), (-1, *[1] * first.ndim))
    steps = num - endpoint
    step = (last - first) / (steps if steps > 0 else math.nan)
    values = choose_by(counts == steps, last, first + counts * step) if steps > 0 else first + counts
    if is_integral(dtype := _dtype(dtype, natural)):
        values = ufuncs.floor(values)
    values = cast(moveaxis(values, 0, axis), dtype)
    return (values, cast(step, natural)) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> ndarray:
    """`base` to the powers that `linspace` gives."""
    powers = base ** linspace(start, stop, num, endpoint, False, FLOAT64, axis, ctx)
    return cast(powers, _dtype(dtype, floating(result_type(start, stop))))


def _grid(rows: int, columns: int | None, ctx: Context | None) -> ndarray:
    """For each place of a matrix, the number of its diagonal."""
    if min(rows, columns := rows if columns is None else columns) < 0:
        raise ArgumentError(f"Expected sizes of zero or more, but got {rows} and {columns}.")
    return arange(columns, dtype=INT32, ctx=ctx) - arange(rows, dtype=INT32, ctx=ctx)[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A matrix of `N` rows and `M` (by default `N`) columns, with ones on the diagonal `k`."""
    return cast(_grid(N, M, ctx) == k, _dtype(dtype))


def identity(n: int, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype, ctx=ctx)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A matrix with ones on and below the diagonal `k`."""
    return cast(_grid(N, M, ctx) <= k, _dtype(dtype))


def meshgrid(*xi: ArrayLike, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> list[ndarray]:
    """Each vector, repeated along the axes of the others. With "xy" the first two axes change places."""
    axes = list(range(len(xi)))
    if chosen("indexing", indexing, ("xy", "ij")) == "xy":
        axes[:2] = axes[:2][::-1]
    lines = [
        reshape(vector, [-1 if axis == own else 1 for axis in range(len(xi))])
        for vector, own in zip(as_arrays(*xi), axes, strict=True)
    ]
    return lines if sparse else broadcast_arrays(*lines)


def indices(dimensions: Sequence[int], dtype: Any = INT32, ctx: Context | None = None) -> ndarray:
    """The coordinates of each place in a grid, stacked along a new first axis."""
    lines = [arange(size, dtype=_dtype(dtype, INT32), ctx=ctx) for size in dimensions]
    return apply(operator_named("stack"), *meshgrid(*lines, indexing="ij"))


def _window(count: int, weights: Sequence[float], dtype: Any, ctx: Context | None) -> ndarray:
    """The sum of cosines with these weights, which peaks in the middle."""
    angles = arange(1 - count, count, 2, FLOAT64, ctx) * (math.pi / max(count - 1, 1))
    return cast(sum(weight * ufuncs.cos(n * angles) for n, weight in enumerate(weights)), _dtype(dtype))


def hanning(M: int, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """The Hann window of `M` points."""
    return _window(M, (0.5, 0.5), dtype, ctx)


def hamming(M: int, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """The Hamming window of `M` points."""
    return _window(M, (0.54, 0.46), dtype, ctx)


def blackman(M: int, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """The Blackman window of `M` points."""
    return _window(M, (0.42, 0.5, 0.08), dtype, ctx)


def genfromtxt(fname: Any, *args: Any, ctx: Context | None = None, **options: Any) -> ndarray:
    """The table that NumPy's `genfromtxt` reads with these options. A file is UTF-8 by default."""
    options.setdefault("encoding", "utf-8-sig")
    return array(numpy.genfromtxt(fname, *args, **options), ctx=ctx)
