"""The static description of an array: its shape and element type."""

import functools
import importlib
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

TYPE_CODES = {
    "float32": 0,
    "float64": 1,
    "float16": 2,
    "uint8": 3,
    "int32": 4,
    "int8": 5,
    "int64": 6,
    "bool": 7,
    "bfloat16": 12,
}
"""Every supported element type by name, with the number that MXNet's files give it."""

_MXNET_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
_NUMPY_TYPES = frozenset(np.dtype(name) for name in TYPE_CODES if name != "bfloat16")


class _CodesByDType:
    def __getitem__(self, dtype: DType) -> int:
        return TYPE_CODES[dtype.name]

    def __contains__(self, dtype: DType) -> bool:
        return dtype in _NUMPY_TYPES or is_bfloat16(dtype)


DTYPE_CODES = _CodesByDType()


@functools.cache
def bfloat16() -> DType:
    """NumPy lacks this type. ml_dtypes supplies it, and is imported only now, because that is slow."""
    dtype: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    return dtype


def is_bfloat16(dtype: DType) -> bool:
    return dtype.kind == "V" and dtype.type.__name__ == "bfloat16"


def is_half(dtype: DType) -> bool:
    """Whether it is float16 or bfloat16."""
    return dtype.itemsize == 2 and kind_of(dtype) == "f"


def kind_of(dtype: DType) -> str:
    """`dtype.kind`, except that bfloat16 counts as a float."""
    return "f" if is_bfloat16(dtype) else dtype.kind


def float_limits(dtype: DType) -> Any:
    """`np.finfo`, for bfloat16 too."""
    return (importlib.import_module("ml_dtypes") if is_bfloat16(dtype) else np).finfo(dtype)


class _FloatsUpTo32:
    def __contains__(self, dtype: Any) -> bool:
        return bool(dtype == FLOAT32) or is_half(dtype)


FLOATS_UP_TO_32 = _FloatsUpTo32()
"""float32, float16 and bfloat16, as a container that does not import ml_dtypes."""


def as_dtype(value: Any) -> DType:
    """The supported dtype that `value` names."""
    try:
        dtype: DType = bfloat16() if isinstance(value, str) and value == "bfloat16" else np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        raise DTypeError(f"{value!r} is not an element type.") from None
    if value is not None and dtype in _NUMPY_TYPES:
        return dtype
    if is_bfloat16(dtype) or dtype == _MXNET_BFLOAT16:
        return bfloat16()
    raise DTypeError(f"Arrays cannot hold {value!r}. Choose from {', '.join(TYPE_CODES)}.")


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
        return kind_of(self.dtype) == "f"

    def with_shape(self, *shape: int) -> "ArrayType":
        return ArrayType(shape, self.dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"
