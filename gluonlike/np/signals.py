"""Sampled functions: differences, integrals, interpolation and convolution, and packing bits."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gluonlike.core.types import BOOL, INT64, UINT8
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.np import ufuncs
from gluonlike.np.creation import arange
from gluonlike.np.elementwise import choose_by, isnan
from gluonlike.np.joining import concatenate, pad
from gluonlike.np.operands import (
    ArrayLike,
    as_array,
    as_floats,
    axis_of,
    cast,
    chosen,
    dtype_of,
    floating,
    promoted,
)
from gluonlike.np.shapes import atleast_1d, broadcast_to, lines_of, moveaxis, ravel, reshape
from gluonlike.np.sorting import argsort, searchsorted

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def _neighbours(a: ndarray, axis: int) -> tuple[ndarray, ndarray]:
    """All entries of an axis but the last, and all but the first."""
    before = [slice(None)] * axis_of(a, axis)
    return a[*before, :-1], a[*before, 1:]


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> ndarray:
    """Each entry of an axis less the one before it, `n` times over. Booleans give whether they differ."""
    if n < 0:
        raise ArgumentError(f"diff expects an order of zero or more, but got {n}.")
    a, axis = lines_of(a, axis)
    if n and (prepend is not None or append is not None):
        border = *a.shape[:axis], 1, *a.shape[axis + 1 :]
        parts = promoted(*(each for each in (prepend, a, append) if each is not None))
        a = concatenate([part if part.ndim else broadcast_to(part, border) for part in parts], axis)
    for _ in range(n):
        earlier, later = _neighbours(a, axis)
        a = later != earlier if dtype_of(a) == BOOL else later - earlier
    return a


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> ndarray:
    """`diff` of the flattened array, between `to_begin` and `to_end`."""
    steps = diff(ravel(ary))
    parts = (as_array(part, steps.ctx) for part in (to_begin, steps, to_end) if part is not None)
    return concatenate([cast(part, steps.dtype) for part in parts], None)


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> ndarray:
    """The integral by the trapezoidal rule, for samples at `x`, or `dx` apart."""
    earlier, later = _neighbours(moveaxis(y := as_floats(y), axis, -1), -1)
    if x is not None:
        x = as_array(x, y.ctx)
        dx = diff(moveaxis(x, axis, -1) if x.ndim > 1 else x)
    return ((earlier + later) * dx / 2).sum(-1)


trapz = trapezoid


def unwrap(p: ArrayLike, discont: float | None = None, axis: int = -1, period: float = math.tau) -> ndarray:
    """`p` with whole periods added, wherever a step exceeds `discont` and half a period."""
    p, half = moveaxis(as_floats(p), axis, -1), period / 2
    steps = diff(p.detach(), prepend=p.detach()[..., :1])
    shortest = (steps + half) % period - half
    shortest = choose_by((shortest == -half) & (steps > 0), half, shortest)
    corrections = choose_by(abs(steps) < (half if discont is None else discont), 0, shortest - steps)
    return moveaxis(p + corrections.cumsum(-1), -1, axis)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> ndarray:
    """The line through the points (`xp`, `fp`) at `x`. Beyond them it is `left` and `right`, or repeats."""
    x, xp, fp = promoted(x, xp, fp, to=floating)
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ShapeError(f"interp expects two vectors of one length, but got {xp.shape} and {fp.shape}.")
    if period is not None:
        x, xp, period = x % abs(period), xp % abs(period), abs(period)
        xp, fp = xp[order := argsort(xp)], fp[order]
        xp, fp = concatenate([xp[-1:] - period, xp, xp[:1] + period]), concatenate([fp[-1:], fp, fp[:1]])
    after = searchsorted(xp, x, "right")
    low, high = ufuncs.maximum(after - 1, 0), ufuncs.minimum(after, xp.size - 1)
    slope = (fp[high] - fp[low]) / choose_by(low == high, 1, xp[high] - xp[low])
    values = choose_by((low == high) & ~isnan(x), fp[low], fp[low] + slope * (x - xp[low]))
    values = values if left is None else choose_by(x < xp[0], left, values)
    return values if right is None else choose_by(x > xp[-1], right, values)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """The convolution of two vectors: "full", the "same" length as the longer, or where it is "valid"."""
    longer, shorter = sorted(atleast_1d(*promoted(a, v)), key=lambda each: each.size, reverse=True)
    if longer.ndim != 1 or shorter.ndim != 1 or not shorter.size:
        raise ShapeError(f"Expected two vectors with elements, but got {longer.shape} and {shorter.shape}.")
    reach = shorter.size - 1
    margins = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    padded = pad(longer, chosen("mode", mode, margins))
    starts, offsets = (
        arange(count, dtype=INT64, ctx=padded.ctx) for count in (padded.size - reach, reach + 1)
    )
    return padded[starts[:, None] + offsets] @ shorter[::-1]


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """The cross-correlation of two vectors, in the modes of `convolve`."""
    a, v = atleast_1d(*promoted(a, v))
    return convolve(a, v[::-1], mode) if a.size >= v.size else convolve(v, a[::-1], mode)[::-1]


def _bit_values(like: ndarray, bitorder: str) -> ndarray:
    values = 1 << arange(8, dtype=UINT8, ctx=like.ctx)
    return values[:: chosen("bitorder", bitorder, {"big": -1, "little": 1})]


def packbits(a: ArrayLike, axis: int | None = None, bitorder: str = "big") -> ndarray:
    """One uint8 for each eight entries of an axis, with a bit for whether each is nonzero."""
    a, axis = lines_of(a, axis)
    bits = moveaxis(cast(a != 0, UINT8), axis, -1)
    bits = pad(bits, [*[(0, 0)] * (a.ndim - 1), (0, -bits.shape[-1] % 8)])
    groups = reshape(bits, (*bits.shape[:-1], bits.shape[-1] // 8, 8))
    return moveaxis((groups * _bit_values(a, bitorder)).sum(-1, UINT8), -1, axis)


def unpackbits(
    a: ArrayLike, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> ndarray:
    """The inverse of `packbits`, cut or padded to `count` entries."""
    a, axis = lines_of(a, axis)
    if dtype_of(a) != UINT8:
        raise DTypeError(f"unpackbits expects uint8, but got {dtype_of(a)}.")
    groups = cast(moveaxis(a, axis, -1)[..., None] & _bit_values(a, bitorder) != 0, UINT8)
    bits = reshape(groups, (*groups.shape[:-2], groups.shape[-2] * 8))[..., :count]
    bits = pad(bits, [*[(0, 0)] * (a.ndim - 1), (0, max((count or 0) - bits.shape[-1], 0))])
    return moveaxis(bits, -1, axis)
