"""Polynomials, as vectors of coefficients that start with the highest power's."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy

from gluonlike.core.types import FLOAT64
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np import linalg
from gluonlike.np.creation import arange, eye, ones, ones_like, zeros_like
from gluonlike.np.joining import concatenate, pad, stack
from gluonlike.np.operands import ArrayLike, as_array, as_floats, cast, floating, promoted
from gluonlike.np.reductions import cumprod
from gluonlike.np.selection import trim_zeros
from gluonlike.np.shapes import atleast_1d, broadcast_to
from gluonlike.np.signals import convolve

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """The polynomial's value at `x`, by Horner's rule."""
    p, x = promoted(p, x)
    return functools.reduce(lambda value, coefficient: value * x + coefficient, p, zeros_like(x))


def _aligned(a1: ArrayLike, a2: ArrayLike) -> list[ndarray]:
    both = atleast_1d(*promoted(a1, a2))
    return [pad(each, (max(other.size for other in both) - each.size, 0)) for each in both]


def polyadd(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """The sum of two polynomials."""
    first, second = _aligned(a1, a2)
    return first + second


def polysub(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """The difference of two polynomials."""
    first, second = _aligned(a1, a2)
    return first - second


def polymul(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """The product of two polynomials. Leading zeros stay."""
    return convolve(a1, a2)


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[ndarray, ndarray]:
    """The quotient and the remainder, which is one coefficient shorter than `v`. Leading zeros stay."""
    rest, divisor = atleast_1d(*promoted(u, v, to=floating))
    quotient = []
    while rest.size >= divisor.size:
        quotient.append(rest[0] / divisor[0])
        rest = (rest - pad(quotient[-1] * divisor, (0, rest.size - divisor.size)))[1:]
    zero = zeros_like(divisor[:1])
    return stack(quotient) if quotient else zero, rest if rest.size else zero


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike = None) -> ndarray:
    """The `m`-th antiderivative, with the constants of integration `k`, by default zeros."""
    p, constants = promoted(p, 0 if k is None else k, to=floating)
    for constant in broadcast_to(constants, m):
        p = concatenate([p / arange(p.size, 0, -1, p.dtype, p.ctx), constant[None]])
    return p


def poly(seq_of_zeros: ArrayLike) -> ndarray:
    """The polynomial with these roots, or the characteristic polynomial of a square matrix."""
    given = atleast_1d(as_floats(seq_of_zeros))
    coefficients = ones(1, given.dtype, ctx=given.ctx)
    if given.ndim == 1:
        for root in given:
            coefficients = pad(coefficients, (0, 1)) - root * pad(coefficients, (1, 0))
        return coefficients
    # The recursion of Faddeev and LeVerrier needs no eigenvalues, which may be complex.
    matrix = cast(given, FLOAT64)
    unit, power = eye(len(matrix), dtype=FLOAT64, ctx=given.ctx), zeros_like(matrix)
    for order in range(1, len(matrix) + 1):
        power = matrix @ (power + coefficients[-1] * unit)
        coefficients = concatenate([coefficients, -power.trace()[None] / order])
    return cast(coefficients, given.dtype)


def roots(p: ArrayLike) -> ndarray:
    """The roots of a polynomial. They must be real."""
    p = trim_zeros(as_floats(p), "f")
    if p.size < 2:
        return p[:0]
    return linalg.eigvals(concatenate([-p[None, 1:] / p[0], eye(p.size - 2, p.size - 1, 0, p.dtype, p.ctx)]))


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The matrix whose row for each element has its first `N` powers, by default from the highest."""
    if (x := as_array(x)).ndim != 1:
        raise ShapeError(f"vander expects a vector, but got shape {x.shape}.")
    count = x.size if N is None else N
    factors = concatenate([ones_like(x)[:, None], broadcast_to(x[:, None], (x.size, max(count - 1, 0)))], 1)
    return cumprod(factors[:, :count], 1)[:, :: 1 if increasing else -1]


def polyfit(
    x: ArrayLike, y: ArrayLike, deg: int, rcond: float | None = None, *, w: ArrayLike = None
) -> ndarray:
    """The polynomial of degree `deg` with the least squared error at the points, each weighted by `w`."""
    if deg < 0:
        raise ArgumentError(f"polyfit expects a degree of zero or more, but got {deg}.")
    x, y, w = promoted(x, y, 1 if w is None else w, to=floating)
    powers = vander(cast(x, FLOAT64), deg + 1) * w[..., None]
    scales = linalg.norm(powers, axis=0)  # Columns of one length keep the system well conditioned.
    limit = x.size * numpy.finfo(x.dtype).eps if rcond is None else rcond
    return cast(((linalg.pinv(powers / scales, limit) @ (y.T * w).T).T / scales).T, x.dtype)
