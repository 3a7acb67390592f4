"""Averages, quantiles, covariances and histograms."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, FLOAT64, INT64
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np import ufuncs
from gluonlike.np.creation import full, linspace, meshgrid, ones_like, zeros, zeros_like
from gluonlike.np.elementwise import choose_by, isfinite, isnan
from gluonlike.np.operands import (
    ArrayLike,
    Axes,
    Out,
    apply,
    as_array,
    as_arrays,
    as_floats,
    axes_of,
    cast,
    chosen,
    dtype_of,
    floating,
    into,
    is_number,
    promoted,
    result_type,
)
from gluonlike.np.selection import diagonal, take_along_axis
from gluonlike.np.shapes import (
    atleast_2d,
    expand_dims,
    moveaxis,
    ravel,
    reshape,
    squeeze,
)
from gluonlike.np.sorting import searchsorted, sort
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.ops.numpy.searching import AddAt, CountTo
from gluonlike.ops.tensor.shape import Concat

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    out: Out = None,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and with `returned` the sum of the weights. They fit `a`, or its axes `axis`."""
    a, weights = promoted(a, ones_like(a) if weights is None else weights, to=floating)
    axes, dtype = axes_of(a, axis), a.dtype
    a, weights = (cast(each, result_type(dtype, FLOAT32)) for each in (a, weights))  # Or sums would overflow.
    if weights.ndim != a.ndim and (axis is None or weights.shape != tuple(a.shape[each] for each in axes)):
        raise ShapeError(f"Weights of shape {weights.shape} do not fit axis {axis} of shape {a.shape}.")
    if weights.ndim != a.ndim:
        weights = moveaxis(expand_dims(weights, range(len(axes), a.ndim)), range(len(axes)), axes)
    total = (weights * ones_like(a)).sum(axes, keepdims=keepdims)
    result = into(out, cast((a * weights).sum(axes, keepdims=keepdims) / total, dtype))
    return (result, cast(total, dtype)) if returned else result


_PLACES: dict[str, Callable[[ndarray], ndarray]] = {
    "linear": lambda place: place,
    "lower": ufuncs.floor,
    "higher": ufuncs.ceil,
    "nearest": ufuncs.rint,
    "midpoint": lambda place: (ufuncs.floor(place) + ufuncs.ceil(place)) / 2,
}
"""For each method, where it reads the sorted line for a quantile that falls between two entries."""


def _quantile(
    a: ArrayLike, q: ArrayLike, scale: int, axis: Axes, method: str, keepdims: bool, skips_nan: bool
) -> ndarray:
    axes = axes_of(a := as_array(a), axis)
    if not isinstance(q, Operand):
        q = as_array(numpy.asarray(q, FLOAT64), a.ctx)
    shares = cast(as_array(q), FLOAT64) / scale
    is_share = ConstraintCheck(f"Expected q from 0 to {scale}.")
    shares = shares * apply(is_share, (shares >= 0) & (shares <= 1))
    moved = moveaxis(cast(a, FLOAT64), axes, range(-len(axes), 0))
    others, length = moved.shape[: a.ndim - len(axes)], math.prod(a.shape[each] for each in axes)
    lines = (
        sort(reshape(moved, (*others, length)))
        if length
        else zeros((*others, 1), FLOAT64, ctx=a.ctx) * math.nan
    )
    counts = (lines == lines).sum(-1, keepdims=True)
    place = chosen("method", method, _PLACES)(ravel(shares) * ufuncs.maximum(counts - 1, 0))
    below, above = (
        take_along_axis(lines, cast(bound(place), INT64)) for bound in (ufuncs.floor, ufuncs.ceil)
    )
    fraction = place - ufuncs.floor(place)
    found = choose_by(fraction == 0, below, below * (1 - fraction) + above * fraction)
    if not skips_nan:
        found = choose_by(isnan(lines[..., -1:]), math.nan, found)
    kept = [1 if each in axes else size for each, size in enumerate(a.shape)] if keepdims else others
    dtype = dtype_of(a) if method in ("lower", "higher", "nearest") else floating(dtype_of(a))
    return cast(reshape(moveaxis(found, -1, 0), (*shares.shape, *kept)), dtype)


def _quantile_function(name: str, doc: str, scale: int, skips_nan: bool) -> Callable[..., ndarray]:
    def function(
        a: ArrayLike,
        q: ArrayLike,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool | None = None,
        interpolation: str = "linear",
        keepdims: bool = False,
        *,
        method: str | None = None,
    ) -> ndarray:
        return into(out, _quantile(a, q, scale, axis, method or interpolation, keepdims, skips_nan))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f'{doc} `method` is "linear", "lower", "higher", "nearest" or "midpoint".'
    return function


quantile = _quantile_function("quantile", "The value below which the share `q` lies.", 1, False)
percentile = _quantile_function("percentile", "The value below which `q` percent lie.", 100, False)
nanquantile = _quantile_function("nanquantile", "`quantile`, passing over NaN.", 1, True)
nanpercentile = _quantile_function("nanpercentile", "`percentile`, passing over NaN.", 100, True)


def median(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> ndarray:
    """The middle value, or the mean of the two."""
    return quantile(a, 0.5, axis, out, keepdims=keepdims)


def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> ndarray:
    """`median`, passing over NaN."""
    return nanquantile(a, 0.5, axis, out, keepdims=keepdims)


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
) -> ndarray:
    """The covariances of the variables of `m` and `y`, which are their rows, or their columns."""
    parts = promoted(*([m] if y is None else [m, y]), to=floating)
    rows = apply(Concat(0), *(atleast_2d(part) if rowvar or part.ndim < 2 else part.T for part in parts))
    counts, trust = (
        ones_like(rows[0]) if given is None else cast(as_array(given, rows.ctx), rows.dtype)
        for given in (fweights, aweights)
    )
    weights = counts * trust
    deviations = rows - average(rows, 1, weights, keepdims=True)
    freedom = (
        weights.sum() - (int(not bias) if ddof is None else ddof) * (weights * trust).sum() / weights.sum()
    )
    return squeeze((deviations * weights) @ deviations.T / ufuncs.maximum(freedom, 0))


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True) -> ndarray:
    """Pearson's correlations of the variables that `cov` takes."""
    covariances = atleast_2d(cov(x, y, rowvar))
    deviations = ufuncs.sqrt(diagonal(covariances))
    return squeeze((covariances / deviations / deviations[:, None]).clip(-1, 1))


def bincount(x: ArrayLike, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """For 0, 1, 2 and so on up to the largest in the vector `x`: its count, or the sum of its weights."""
    x = as_array(x)
    if x.ndim != 1:
        raise ShapeError(f"bincount expects a vector, but got {x.ndim} dimensions.")
    numbers = cast(x, INT64)
    numbers = numbers * apply(
        ConstraintCheck("bincount expects whole numbers from 0."), (numbers == x) & (x >= 0)
    )
    length = apply(Concat(0), numbers + 1, full(1, minlength, INT64, ctx=x.ctx)).max()
    terms = ones_like(numbers) if weights is None else as_floats(as_array(weights, x.ctx))
    return apply(AddAt(), zeros_like(apply(CountTo(), length), terms.dtype), numbers, terms)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: tuple[float, float] | None = None, weights: ArrayLike = None
) -> ndarray:
    """The edges `bins`, or those of that many equal parts of `range`, which is by default the data's."""
    a = as_floats(a)
    if isinstance(bins, str):
        return as_array(numpy.histogram_bin_edges(a.asnumpy(), bins, range, weights), a.ctx)
    if not is_number(bins):
        _, edges = as_arrays(a, bins)
        ascends = ConstraintCheck("Expected the edges of the bins in ascending order.")
        return edges * apply(ascends, edges[1:] >= edges[:-1])
    if bins < 1:
        raise ArgumentError(f"Expected at least one bin, but got {bins}.")
    with a.ctx:
        ends = range if range is not None else (a.min(), a.max()) if a.size else (0, 1)
        low, high = promoted(*ends, to=lambda _: FLOAT64)
    is_range = ConstraintCheck("Expected a finite range from low to high for the bins.")
    margin = 0.5 * (low == high) * apply(is_range, isfinite(high - low) & (low <= high))
    return linspace(low - margin, high + margin, bins + 1, dtype=a.dtype)


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, list[ndarray]]:
    """The histogram of points, which are the rows of a matrix or a list of coordinates, and its edges."""
    if isinstance(sample, list | tuple):
        coordinates = as_arrays(*sample)
    else:
        coordinates = list(points.T) if (points := as_array(sample)).ndim > 1 else [points]
    choices, spans = (
        [bins] * len(coordinates) if is_number(bins) else bins,
        range or [None] * len(coordinates),
    )
    edges = [histogram_bin_edges(*each) for each in zip(coordinates, choices, spans, strict=True)]
    totals = _totals(coordinates, edges, weights, density)
    return as_floats(totals), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """The histogram of points in a plane, and the edges along each axis."""
    choices = bins if is_number(bins) or len(bins) == 2 else [bins, bins]
    totals, (along_x, along_y) = histogramdd([x, y], choices, range, density, weights)
    return totals, along_x, along_y


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    normed: None = None,
    weights: ArrayLike = None,
    density: bool | None = None,
) -> tuple[ndarray, ndarray]:
    """The count, weight or density in each bin, and the edges. Only the last bin includes its right edge."""
    chosen("normed", normed, (None, False))
    edges = histogram_bin_edges(a, bins, range, weights)
    return _totals([ravel(a)], [edges], weights, density), edges


def _totals(
    coordinates: Sequence[ndarray], edges: Sequence[ndarray], weights: ArrayLike, density: bool | None
) -> ndarray:
    slots = zeros_like(coordinates[0], INT64)
    for values, bounds in zip(coordinates, edges, strict=True):
        # Along each axis, the first slot and the last take what lies outside.
        slots = slots * (bounds.size + 1) + searchsorted(bounds, values, "right") - (values == bounds[-1])
    sizes = [bounds.size + 1 for bounds in edges]
    terms = ones_like(slots) if weights is None else ravel(as_array(weights, slots.ctx))
    totals = apply(AddAt(), zeros(math.prod(sizes), terms.dtype, ctx=slots.ctx), slots, terms)
    totals = reshape(totals, sizes)[*[slice(1, -1)] * len(sizes)]
    if not density:
        return totals
    widths = meshgrid(*(bounds[1:] - bounds[:-1] for bounds in edges), indexing="ij", sparse=True)
    return totals / functools.reduce(ufuncs.multiply, widths) / totals.sum()
