"""The static description of an array: its shape and element type."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gluonlike.errors import DTypeError

Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = Any
"""An array of some device's namespace."""

FLOAT16, FLOAT32, FLOAT64 = np.dtype("float16"), np.dtype("float32"), np.dtype("float64")
INT32, INT64 = np.dtype("int32"), np.dtype("int64")
INT8, UINT8, BOOL = np.dtype("int8"), np.dtype("uint8"), np.dtype("bool")

DTYPE_CODES: dict[DType, int] = {
    np.dtype(name): code
    for code, name in enumerate(["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"])
}
"""Every supported element type, with the number that MXNet's files give it."""


def as_dtype(value: Any) -> DType:
    """The supported dtype that `value` names."""
    try:
        dtype: DType = np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        raise DTypeError(f"{value!r} is not an element type.") from None
    if value is None or dtype not in DTYPE_CODES:
        supported = ", ".join(map(str, DTYPE_CODES))
        raise DTypeError(f"Arrays cannot hold {value!r}. Choose from {supported}.")
    return dtype


def as_element(value: float, dtype: DType) -> Any:
    """`value` cast as an array's element would be. Every device takes such a scalar without a transfer."""
    return np.array(value).astype(dtype)[()]


class ArrayType(NamedTuple):
    shape: Shape
    dtype: DType = FLOAT32

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def with_shape(self, *shape: int) -> "ArrayType":
        return ArrayType(shape, self.dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"
