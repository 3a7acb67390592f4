"""What control flow asks of types, eagerly and in a graph alike."""

from collections.abc import Sequence

from gluonlike.core.types import ArrayType
from gluonlike.errors import DTypeError, ShapeError


def require_same(
    what: str, first: Sequence[ArrayType], where: str, second: Sequence[ArrayType], elsewhere: str
) -> None:
    for index, (one, other) in enumerate(zip(first, second, strict=True)):
        if one != other:
            error = DTypeError if one.shape == other.shape else ShapeError
            raise error(
                f"The {what} at position {index} is {one} {where}, but {other} {elsewhere}. "
                "Give both the same shape and element type."
            )


def require_steady_states(before: Sequence[ArrayType], after: Sequence[ArrayType]) -> None:
    require_same("loop state", before, "before a step", after, "after it")


def require_flag(flag: ArrayType) -> None:
    if flag.size != 1:
        raise ShapeError(
            f"A condition must have one element, but has shape {flag.shape}. "
            "Reduce it with min() or max(), or choose by element with nd.where."
        )


def common_length(data: Sequence[ArrayType]) -> int:
    """The length of the first axis, which foreach runs along."""
    if len({each.shape[:1] for each in data}) != 1:
        shapes = ", ".join(str(each.shape) for each in data)
        raise ShapeError(f"The data of foreach must agree in the first axis, but has shapes {shapes}.")
    return data[0].shape[0]


def row_type(data: ArrayType) -> ArrayType:
    """The type of `data[0]`."""
    return data.with_shape(*data.shape[1:] or (1,))


def stacked_type(row: ArrayType, length: int) -> ArrayType:
    return row.with_shape(length, *row.shape)
