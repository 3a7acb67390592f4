"""Products of vectors, matrices and tensors. All but the elementwise ones run as one GEMM for each pair."""

from __future__ import annotations

import string
from typing import TYPE_CHECKING, Any

from gluonlike.errors import ShapeError
from gluonlike.np.joining import stack
from gluonlike.np.operands import ArrayLike, Out, apply, as_shape, into, is_number, promoted
from gluonlike.np.shapes import expand_dims, moveaxis, ravel, reshape
from gluonlike.ops.numpy.products import Dot, Einsum, Matmul, TensorDot

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray

_dot, _matmul = Dot(), Matmul()


def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """The sum of products over the last axis of `a`, and the only or the second last axis of `b`."""
    return into(out, apply(_dot, *promoted(a, b)))


def matmul(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """`a @ b`: the matrix product over the last two axes. The others broadcast."""
    return into(out, apply(_matmul, *promoted(a, b)))


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """The sum of products over so many last axes of `a` and first axes of `b`, or over two lists of axes."""
    of_a, of_b = (range(-axes, 0), range(axes)) if is_number(axes) else axes
    return apply(TensorDot(as_shape(of_a, "axes"), as_shape(of_b, "axes")), *promoted(a, b))


def einsum(*operands: Any, out: Out = None, optimize: Any = False) -> ndarray:
    """The sum of products in Einstein's notation: subscripts and arrays, or arrays and lists of labels.

    Pairs are always multiplied in a cheap order, so `optimize` is not needed.
    """
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        arrays, words = operands[: len(operands) // 2 * 2 : 2], map(_letters, operands[1::2])
        subscripts = ",".join(words) + (f"->{_letters(operands[-1])}" if len(operands) % 2 else "")
    return into(out, apply(Einsum(subscripts), *promoted(*arrays)))


def _letters(labels: list[Any]) -> str:
    alphabet = string.ascii_uppercase + string.ascii_lowercase
    return "".join("..." if label is ... else alphabet[label] for label in labels)


def inner(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The sum of products over the last axis of each."""
    a, b = promoted(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """The product of every element of `a` with every element of `b`, as a matrix."""
    a, b = promoted(a, b)
    return into(out, reshape(a, (-1, 1)) * ravel(b))


def vdot(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The dot product of the flattened arrays."""
    return dot(*map(ravel, promoted(a, b)))


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product: a copy of `b` for each element of `a`, times that element."""
    a, b = promoted(a, b)
    count = max(a.ndim, b.ndim)
    a, b = (expand_dims(each, range(count - each.ndim)) for each in (a, b))
    blocks = expand_dims(a, range(1, 2 * count, 2)) * expand_dims(b, range(0, 2 * count, 2))
    return reshape(blocks, [first * second for first, second in zip(a.shape, b.shape, strict=True)])


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> ndarray:
    """The cross product of vectors of three components."""
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = (moveaxis(each, own, 0) for each, own in zip(promoted(a, b), (axisa, axisb), strict=True))
    if not u.shape[0] == v.shape[0] == 3:
        raise ShapeError(f"cross expects vectors of 3 components, but got {u.shape[0]} and {v.shape[0]}.")
    return stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], axisc)
