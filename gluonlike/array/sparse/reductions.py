"""Reductions along any axes of a sparse array, from its stored values."""

import math
from typing import Any

from gluonlike.array.sparse.base import BaseSparseNDArray
from gluonlike.array.sparse.selection import is_small
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.types import FLOAT64, INT64, Array, Shape, kind_of
from gluonlike.ops.checks import normalize_axes
from gluonlike.ops.math.ordering import Order
from gluonlike.ops.primitives import filled, view
from gluonlike.ops.tensor.gather import summed_at


def reduce(op: Any, data: BaseSparseNDArray) -> Any:
    """The dense result of `sum`, `mean`, `norm`, `max`, `argmax` or one of their like."""
    (result,) = op.result_types([data.type])
    if not data.size:
        return None
    if not data._values.size:
        return filled(data, 0, result)
    if op.axis is None and op.name in ("sum", "nansum", "_square_sum", "norm"):
        return view(op(data._values), result.shape)
    if data.stype == "row_sparse" and not is_small(data._values.shape, data.shape):
        return None
    with activated(data._ctx):
        lines = Segments(data, _reduced_axes(op, data.ndim))
        reduced = data._wrap(_REDUCTIONS[op.name](lines, op))
    if op.name == "mean":
        reduced = reduced / lines.length
    return view(reduced.astype(result.dtype, copy=False), result.shape)


class Segments:
    """The input of a segment reduction: each stored value, its segment (`line`), and its `index` in that."""

    def __init__(self, data: BaseSparseNDArray, axes: Shape) -> None:
        self._xp = array_namespace(data._ctx)
        places, self.values = data._elements()
        self.line = self.index = self._xp.zeros_like(places)
        for axis, size in enumerate(data.shape):
            coordinate = places // math.prod(data.shape[axis + 1 :]) % size
            if axis in axes:
                self.index = self.index * size + coordinate
            else:
                self.line = self.line * size + coordinate
        self.length = math.prod(data.shape[axis] for axis in axes)
        self.count = data.size // self.length

    def sums(self, values: Array) -> Array:
        wide = FLOAT64 if kind_of(values.dtype) == "f" else INT64
        return summed_at(self._xp, (self.count,), self.line, values.astype(wide)).astype(wide)

    def norms(self, order: int) -> Array:
        xp, magnitudes = self._xp, self._xp.abs(self.values.astype(FLOAT64))
        totals = self.sums(magnitudes)
        if order == 1:
            return totals
        scales = xp.where(xp.isfinite(totals) & (totals > 0), totals, 1)  # So that no square overflows.
        return scales * xp.sqrt(self.sums(xp.square(magnitudes / scales[self.line])))

    def extremes(self, largest: bool) -> tuple[Array, Array]:
        """The value and the index of each line's first extreme, or of its first NaN."""
        xp = self._xp
        gaps = self._first_gaps()
        with_gap = xp.flatnonzero(gaps < self.length)
        line, index = xp.concatenate([self.line, with_gap]), xp.concatenate([self.index, gaps[with_gap]])
        values = xp.concatenate([self.values, xp.zeros(len(with_gap), self.values.dtype)])
        order = xp.argsort(index, kind="stable")
        order = order[Order(0, ascending=not largest).forward(xp, values[order])]
        order = order[xp.argsort((2 * line + (values == values))[order], kind="stable")]
        best = order[xp.searchsorted(line[order], xp.arange(self.count))]
        return values[best], index[best]

    def _first_gaps(self) -> Array:
        """The first index of each line at which nothing is stored."""
        xp = self._xp
        order = xp.argsort(self.line, kind="stable")  # Within a line, the indices rise already.
        line = self.line[order]
        rank = xp.arange(len(line)) - xp.searchsorted(line, line)
        return summed_at(xp, (self.count,), line, self.index[order] == rank).astype(INT64)


_REDUCTIONS: dict[str, Any] = {
    "sum": lambda lines, op: lines.sums(lines.values),
    "mean": lambda lines, op: lines.sums(lines.values),
    "nansum": lambda lines, op: lines.sums(lines._xp.where(lines.values == lines.values, lines.values, 0)),
    "_square_sum": lambda lines, op: lines.sums(lines.values * lines.values),
    "norm": lambda lines, op: lines.norms(op.ord),
    "max": lambda lines, op: lines.extremes(largest=True)[0],
    "min": lambda lines, op: lines.extremes(largest=False)[0],
    "argmax": lambda lines, op: lines.extremes(largest=True)[1],
    "argmin": lambda lines, op: lines.extremes(largest=False)[1],
}
NAMES = " ".join(_REDUCTIONS)


def _reduced_axes(op: Any, ndim: int) -> Shape:
    if op.axis in (None, ()):
        return tuple(range(ndim))
    named = normalize_axes((op.axis,) if isinstance(op.axis, int) else op.axis, ndim)
    return tuple(axis for axis in range(ndim) if (axis in named) != getattr(op, "exclude", False))
