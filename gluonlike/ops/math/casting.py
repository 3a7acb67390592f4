"""Changing the element type."""

from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import (
    FLOAT32,
    FLOAT64,
    FLOATS_UP_TO_32,
    Array,
    ArrayType,
    DType,
    Shape,
    float_limits,
    is_half,
    kind_of,
)
from gluonlike.errors import ArgumentError

StorageType = Literal["default", "row_sparse", "csr"]


class Cast(Op, name="Cast", aliases=["cast"]):
    """The same values as `dtype`. Conversion to an integer type truncates."""

    dtype: DType

    def infer(self, data: ArrayType) -> ArrayType:
        return ArrayType(data.shape, self.dtype)

    def view_offset(self, data: ArrayType) -> int | None:
        return 0 if data.dtype == self.dtype else None

    def forward(self, xp: Any, data: Array) -> Array:
        return data.astype(self.dtype)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return cast(grad, data.type.dtype)

    def before_permuting(self, axes: Shape) -> Op:
        return self


class FloatCast(Op, name="amp_cast"):
    """`Cast` for float16, bfloat16 and float32 arrays. Others stay as they are."""

    dtype: DType

    def expand(self, data: Operand) -> Any:
        return cast(data, self.dtype) if data.type.dtype in FLOATS_UP_TO_32 else data


class CommonFloatCast(Op, name="amp_multicast"):
    """The inputs, with the floats of 16 and 32 bits all in the widest of their types, or the narrowest."""

    inputs = ("*data",)
    num_outputs: int
    cast_narrow: bool = False

    def output_names(self) -> tuple[str, ...]:
        return tuple(f"output{index}" for index in range(self.num_outputs))

    def expand(self, *arrays: Operand) -> Any:
        if len(arrays) != self.num_outputs:
            raise ArgumentError(f"expects num_outputs={self.num_outputs} inputs, but got {len(arrays)}.")
        dtypes = [array.type.dtype for array in arrays if array.type.dtype in FLOATS_UP_TO_32]
        narrowest = min(dtypes, key=lambda dtype: dtype.itemsize, default=FLOAT32)
        common = narrowest if self.cast_narrow or len(set(dtypes)) == 1 else FLOAT32
        results = [cast(array, common) if array.type.dtype in dtypes else array for array in arrays]
        return results if len(results) > 1 else results[0]


class CastStorage(Op, name="cast_storage"):
    """A copy with the storage type `stype`. A sparse one leaves out what is zero."""

    stype: StorageType

    def is_replayable(self) -> bool:
        return False

    def expand(self, data: Operand) -> Any:
        return data._stored_as(self.stype)


def cast(data: Operand, dtype: DType) -> Any:
    return data if data.type.dtype == dtype else Cast(dtype)(data)


def largest_exact_integer(dtype: DType) -> int:
    """`dtype` holds every whole number from 0 to this."""
    if kind_of(dtype) == "f":
        return 2 << int(float_limits(dtype).nmant)
    return 1 if dtype.kind == "b" else np.iinfo(dtype).max


def index_type(preferred: DType, count: int) -> DType:
    """`preferred` if it holds every index below `count`, and otherwise the smallest float type that does."""
    return next(each for each in (preferred, FLOAT32, FLOAT64) if count - 1 <= largest_exact_integer(each))


def require_numbering(count: int, what: str, dtype: DType) -> None:
    if count - 1 > largest_exact_integer(dtype):
        wide = "int32" if count <= 2**31 else "int64"
        raise ArgumentError(f"cannot number {count} {what} in {dtype}. Use dtype={wide!r}.")


def accumulating(dtype: DType) -> DType:
    """The type in which to add up many values of `dtype`: 16 bits would overflow or stall."""
    return FLOAT32 if is_half(dtype) else dtype
