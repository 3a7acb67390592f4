"""Reductions and running totals. `axis` is one axis, several, or None for all."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gluonlike.core.operand import operator_named
from gluonlike.core.types import BOOL, FLOAT32, FLOAT64, INT64, UINT8, as_dtype
from gluonlike.errors import ShapeError
from gluonlike.np import ufuncs
from gluonlike.np.elementwise import choose_by, isclose, isnan
from gluonlike.np.operands import (
    ArrayLike,
    Axes,
    Out,
    apply,
    as_array,
    as_arrays,
    as_floats,
    as_shape,
    axes_of,
    cast,
    dtype_of,
    filled,
    into,
    is_integral,
    promoted,
)
from gluonlike.np.shapes import expand_dims, lines_of, moveaxis, reshape, squeeze
from gluonlike.ops.checks import broadcast_shapes
from gluonlike.ops.math.reduction import CumulativeSum
from gluonlike.ops.numpy.shapes import StandardDeviation, Variance
from gluonlike.ops.tensor.shape import Concat

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def _reduce(name: str, a: ArrayLike, axis: Axes, dtype: Any, out: Out, keepdims: bool) -> ndarray:
    axes = axis if axis is None else (axis,) if type(axis) is int else as_shape(axis, "axis")
    a, dtype = as_array(a), None if dtype is None else as_dtype(dtype)
    if dtype is None and name in ("_np_sum", "_np_prod") and is_integral(dtype_of(a)):
        dtype = INT64  # Spelled out, since MXNet would keep the type and overflow.
    return into(out, apply(operator_named(name, axes, dtype, bool(keepdims)), a))


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: ArrayLike = None,
) -> ndarray:
    """The sum of `initial` and the elements at which `where` holds. Integers and booleans give int64."""
    terms = a if where is None else choose_by(where, a := as_array(a), filled(0, dtype_of(a), a._ctx))
    if initial is None:
        return _reduce("_np_sum", terms, axis, dtype, out, keepdims)
    total = sum(terms, axis, dtype, None, keepdims)
    return into(out, cast(total + initial, total.dtype))


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> ndarray:
    """The product of `initial` and the elements. Integers and booleans give int64."""
    total = _reduce("_np_prod", a, axis, dtype, None, keepdims)
    return into(out, total if initial is None else cast(total * initial, total.dtype))


def mean(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> ndarray:
    """The mean. Integers and booleans give float32."""
    return _reduce("_npi_mean", a, axis, dtype, out, keepdims)


def max(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """The largest element, or NaN if there is one. Ties all get the gradient."""
    return _reduce("_np_max", a, axis, None, out, keepdims)


def min(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """The smallest element, or NaN if there is one. Ties all get the gradient."""
    return _reduce("_np_min", a, axis, None, out, keepdims)


def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """The largest element less the smallest."""
    return ufuncs.subtract(max(a, axis, None, keepdims), min(a, axis, None, keepdims), out)


def count_nonzero(a: ArrayLike, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """How many elements are not zero."""
    return sum(cast(as_array(a), BOOL), axis, keepdims=keepdims)


def any(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """Whether some element is not zero."""
    return ufuncs.greater(count_nonzero(a, axis, keepdims), 0, out)


def all(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """Whether no element is zero."""
    return ufuncs.equal(count_nonzero(ufuncs.logical_not(a), axis, keepdims), 0, out)


product, amax, amin, sometrue, alltrue = prod, max, min, any, all


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> ndarray:
    """Whether `isclose` holds everywhere."""
    return all(isclose(a, b, rtol, atol, equal_nan))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """Whether the arrays broadcast together, and are then equal."""
    a1, a2 = as_arrays(a1, a2)
    try:
        broadcast_shapes(a1.shape, a2.shape)
    except ShapeError:
        return filled(False, BOOL, a1._ctx)
    return all(a1 == a2)


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> ndarray:
    """Whether the arrays have the same shape and elements."""
    a1, a2 = as_arrays(a1, a2)
    if a1.shape != a2.shape:
        return filled(False, BOOL, a1._ctx)
    return all((a1 == a2) | isnan(a1) & isnan(a2) if equal_nan else a1 == a2)


def _spread(kind: type[Variance], a: ArrayLike, axis: Axes, dtype: Any, ddof: int, keepdims: bool) -> ndarray:
    a = as_array(a)
    op = kind(None if axis is None else axes_of(a, axis), None, as_shape(ddof, "ddof")[0], bool(keepdims))
    if dtype is None and is_integral(dtype_of(a)):  # MXNet would truncate.
        return cast(apply(op, cast(a, FLOAT64)), FLOAT32)
    return apply(op, cast(a, dtype))


def var(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, ddof: int = 0, keepdims: bool = False
) -> ndarray:
    """The variance: the sum of squared deviations, over their number less `ddof`."""
    return into(out, _spread(Variance, a, axis, dtype, ddof, keepdims))


def std(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, ddof: int = 0, keepdims: bool = False
) -> ndarray:
    """The standard deviation, which is the root of `var`."""
    return into(out, _spread(StandardDeviation, a, axis, dtype, ddof, keepdims))


def _position(name: str, a: ArrayLike, axis: int | None, out: Out, keepdims: bool) -> ndarray:
    a = as_array(a)
    lines, along = lines_of(cast(a, UINT8) if dtype_of(a) == BOOL else a, axis)
    keeps_axis = bool(keepdims) or lines.ndim == 1  # The operator leaves at least one.
    places = cast(apply(operator_named(name, along, keeps_axis), lines), INT64)
    if not keepdims:
        return into(out, squeeze(places, along) if keeps_axis else places)
    return into(out, reshape(places, [1] * a.ndim) if axis is None else places)


def argmax(a: ArrayLike, axis: int | None = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """Where the first maximum is along an axis, or in the flattened array."""
    return _position("argmax", a, axis, out, keepdims)


def argmin(a: ArrayLike, axis: int | None = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """Where the first minimum is along an axis, or in the flattened array."""
    return _position("argmin", a, axis, out, keepdims)


def _terms(a: ArrayLike, axis: int | None, dtype: Any) -> tuple[ndarray, int]:
    lines, axis = lines_of(a, axis)
    return cast(lines, INT64 if dtype is None and is_integral(dtype_of(lines)) else dtype), axis


def cumsum(a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Out = None) -> ndarray:
    """The running sum along an axis, or over the flattened array."""
    terms, axis = _terms(a, axis, dtype)
    return into(out, apply(CumulativeSum(axis, dtype_of(terms)), terms))


def cumprod(a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Out = None) -> ndarray:
    """The running product along an axis, or over the flattened array."""
    terms, axis = _terms(a, axis, dtype)
    # Doubling the reach needs no division in the gradient, which is thus right at zeros.
    totals, reach = moveaxis(cast(terms, None if is_integral(dtype_of(terms)) else FLOAT64), axis, 0), 1
    while reach < totals.shape[0]:
        totals, reach = apply(Concat(0), totals[:reach], totals[reach:] * totals[:-reach]), 2 * reach
    return into(out, cast(moveaxis(totals, 0, axis), terms.dtype))


def _without_nan(a: ArrayLike, replacement: float) -> ndarray:
    return a if is_integral(dtype_of(a := as_array(a))) else choose_by(isnan(a), replacement, a)


def nansum(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> ndarray:
    """`sum`, passing over NaN."""
    return sum(_without_nan(a, 0), axis, dtype, out, keepdims)


def nanprod(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> ndarray:
    """`prod`, passing over NaN."""
    return prod(_without_nan(a, 1), axis, dtype, out, keepdims)


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Out = None) -> ndarray:
    """`cumsum`, passing over NaN."""
    return cumsum(_without_nan(a, 0), axis, dtype, out)


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Out = None) -> ndarray:
    """`cumprod`, passing over NaN."""
    return cumprod(_without_nan(a, 1), axis, dtype, out)


def nanmean(
    a: ArrayLike, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> ndarray:
    """`mean`, passing over NaN."""
    a = cast(as_floats(a), dtype)
    total = nansum(a, axis, FLOAT64, None, keepdims)
    return into(out, cast(total / count_nonzero(a == a, axis, keepdims), a.dtype))


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """`var`, passing over NaN."""
    a = cast(as_floats(a), dtype)
    deviations = choose_by(isnan(a), 0, a - nanmean(a, axis, FLOAT64, keepdims=True))
    freedom = count_nonzero(a == a, axis, keepdims) - ddof
    variance = sum(deviations * deviations, axis, keepdims=keepdims) / choose_by(
        freedom > 0, freedom, math.nan
    )
    return into(out, cast(variance, a.dtype))


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """`std`, passing over NaN."""
    variance = nanvar(a, axis, dtype, None, ddof, keepdims)
    return into(out, ufuncs.sqrt(variance + (variance == 0)) * (variance != 0))


def _nan_extreme(
    extreme: Callable[..., ndarray], worst: float, a: ArrayLike, axis: Axes, keepdims: bool
) -> ndarray:
    found = extreme(_without_nan(a, worst), axis, keepdims=keepdims)
    return (
        found
        if is_integral(dtype_of(found))
        else choose_by(all(isnan(a), axis, None, keepdims), math.nan, found)
    )


def nanmax(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """`max`, passing over NaN."""
    return into(out, _nan_extreme(max, -math.inf, a, axis, keepdims))


def nanmin(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """`min`, passing over NaN."""
    return into(out, _nan_extreme(min, math.inf, a, axis, keepdims))


def _first_equal(a: ArrayLike, found: ndarray, axis: int | None, keepdims: bool) -> ndarray:
    has_numbers = operator_named("_npx_constraint_check", "Cannot find a position in a line that is all NaN.")
    return argmax(found == a, axis, None, keepdims) * apply(has_numbers, found == found)


def nanargmax(a: ArrayLike, axis: int | None = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """`argmax`, passing over NaN."""
    return into(out, _first_equal(a, nanmax(a, axis, keepdims=True), axis, keepdims))


def nanargmin(a: ArrayLike, axis: int | None = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """`argmin`, passing over NaN."""
    return into(out, _first_equal(a, nanmin(a, axis, keepdims=True), axis, keepdims))


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> ndarray:
    """`func1d` of each line along an axis. The axes of its result take that one's place."""
    arr, axis = lines_of(arr, axis)
    others = (lines := moveaxis(arr, axis, -1)).shape[:-1]
    if not math.prod(others):
        raise ShapeError(f"apply_along_axis got no lines in an array of shape {arr.shape}.")
    found = [func1d(line, *args, **kwargs) for line in reshape(lines, (math.prod(others), arr.shape[axis]))]
    results = apply(operator_named("stack"), *promoted(*found))
    own = range(results.ndim - 1)
    whole = reshape(results, (*others, *results.shape[1:]))
    return moveaxis(whole, [len(others) + each for each in own], [axis + each for each in own])


def apply_over_axes(func: Callable[[ndarray, int], Any], a: ArrayLike, axes: Axes) -> ndarray:
    """`a` after `func(a, axis)` for each axis in turn. An axis that it removes comes back with size 1."""
    a = as_array(a)
    for axis in axes_of(a, axes):
        result = as_array(func(a, axis))
        a = result if result.ndim == a.ndim else expand_dims(result, axis)
    return a
