"""Checks shared by shape rules. Their messages continue the operator's name."""

from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError, ShapeError


def same_dtype(*types: ArrayType) -> DType:
    """The element type of them all. There is no promotion."""
    for other in types[1:]:
        if other.dtype != types[0].dtype:
            raise DTypeError(
                f"expects inputs of one element type, but got {types[0].dtype} and {other.dtype}. "
                "Convert one with astype()."
            )
    return types[0].dtype


def require_float(data: ArrayType) -> None:
    if not data.is_float:
        raise DTypeError(f"expects floating-point input, but got {data.dtype}. Convert it with astype().")


def refuse_mask(indices: ArrayType) -> None:
    if indices.dtype == bool:
        raise DTypeError(
            "expects indices, but got booleans. Select by a mask with x[mask], outside any graph, "
            "or convert them with astype() to mean 0 and 1."
        )


def require_shape(name: str, given: ArrayType, expected: Shape) -> None:
    if given.shape != expected:
        raise ShapeError(f"expects {name} of shape {expected}, but got {given.shape}.")


def normalize_axis(axis: int, ndim: int) -> int:
    """`axis` counted from the front."""
    if not -ndim <= axis < ndim:
        raise ArgumentError(f"got axis {axis}, which an array of {ndim} dimensions does not have.")
    return axis % ndim


def normalize_axes(axes: Shape, ndim: int) -> Shape:
    """Distinct `axes` counted from the front, in the order given."""
    normalized = tuple(normalize_axis(axis, ndim) for axis in axes)
    if len(set(normalized)) < len(axes):
        raise ArgumentError(f"expects distinct axes, but got {axes}.")
    return normalized


def broadcast_shapes(*shapes: Shape) -> Shape:
    """NumPy's rule, for symbolic sizes too."""
    result = shapes[0]
    for shape in shapes[1:]:
        if shape == result:
            continue
        longer, shorter = sorted((result, shape), key=len, reverse=True)
        lead = len(longer) - len(shorter)
        pairs = list(zip(longer[lead:], shorter, strict=True))
        if not all(second == 1 or first == 1 or first == second for first, second in pairs):
            raise ShapeError(f"cannot broadcast shapes {' and '.join(map(str, shapes))} together.")
        result = longer[:lead] + tuple(second if first == 1 else first for first, second in pairs)
    return result
