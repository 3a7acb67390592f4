"""Sorting, and the positions of the largest and smallest elements. Ties keep their order."""

import math
from typing import Any, Literal

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, INT64, Array, ArrayType, DType
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import normalize_axes, normalize_axis
from gluonlike.ops.math.casting import cast, index_type, require_numbering
from gluonlike.ops.math.reduction import require_elements
from gluonlike.ops.primitives import Narrow, SumOver, filled, resized, view
from gluonlike.ops.tensor.gather import ScatterAlong, TakeAlong
from gluonlike.ops.tensor.shape import without_axes


class ArgMax(Op, name="argmax"):
    """Where the first maximum is along `axis`, or in the flattened array.

    The result has the type of `data`, or float32 or float64 if that cannot hold every index.
    """

    axis: int | None = None
    keepdims: bool = False

    def infer(self, data: ArrayType) -> ArrayType:
        axes = tuple(range(data.ndim)) if self.axis is None else normalize_axes((self.axis,), data.ndim)
        require_elements(data, axes)
        shape = SumOver(axes).infer(data).shape if self.keepdims else without_axes(data.shape, axes)
        return ArrayType(shape, index_type(data.dtype, math.prod(data.shape[axis] for axis in axes)))

    def forward(self, xp: Any, data: Array) -> Array:
        return data.argmax(self.axis)


class ArgMin(ArgMax, name="argmin"):
    """Where the first minimum is along `axis`, or in the flattened array. Its type is as for `argmax`."""

    def forward(self, xp: Any, data: Array) -> Array:
        return data.argmin(self.axis)


class ArgMaxChannel(Op, name="argmax_channel"):
    """`argmax` along axis 1."""

    def expand(self, data: Operand) -> Any:
        return ArgMax(axis=normalize_axis(1, data.ndim))(data)


class Order(Op, name="_order", in_mxnet=False):
    """The int64 indices that sort each line along an axis. NaN counts as the largest value."""

    axis: int
    ascending: bool

    def infer(self, data: ArrayType) -> ArrayType:
        return ArrayType(data.shape, INT64)

    def forward(self, xp: Any, data: Array) -> Array:
        if self.ascending:
            return xp.argsort(data, self.axis, kind="stable")
        # Reversing before and after keeps ties in order. Negating would not work for all integers.
        mirrored = xp.argsort(xp.flip(data, self.axis), self.axis, kind="stable")
        return data.shape[self.axis] - 1 - xp.flip(mirrored, self.axis)


class PartialOrder(Op, name="_partial_order", in_mxnet=False):
    """The first `count` entries of `Order`."""

    axis: int
    ascending: bool
    count: int

    def infer(self, data: ArrayType) -> ArrayType:
        return resized(ArrayType(data.shape, INT64), self.axis, self.count)

    def expand(self, data: Operand) -> Any:
        return Narrow(self.axis, 0, self.count)(Order(self.axis, self.ascending)(data))


def _lines(data: Operand, axis: int | None) -> tuple[Any, int]:
    """What to sort, and along which axis."""
    return (view(data, (data.size,)), 0) if axis is None else (data, normalize_axis(axis, data.ndim))


class Sort(Op, name="sort"):
    """`data` sorted along `axis`, or flattened and sorted if that is None."""

    axis: int | None = -1
    is_ascend: bool = True

    def expand(self, data: Operand) -> Any:
        lines, axis = _lines(data, self.axis)
        return TakeAlong(axis)(lines, Order(axis, self.is_ascend)(lines))


class ArgSort(Sort, name="argsort"):
    """The indices that sort `data` along `axis`, or the flattened array if that is None."""

    dtype: DType = FLOAT32

    def expand(self, data: Operand) -> Any:
        lines, axis = _lines(data, self.axis)
        require_numbering(lines.shape[axis], "entries", self.dtype)
        return cast(Order(axis, self.is_ascend)(lines), self.dtype)


class TopK(Op, name="topk"):
    """The `k` largest entries along `axis` (the smallest with `is_ascend`), or all if `k` is below 1.

    `ret_typ` asks for their indices, their values, both (values first), or a mask that marks them.
    """

    axis: int | None = -1
    k: int = 1
    ret_typ: Literal["both", "indices", "mask", "value"] = "indices"
    is_ascend: bool = False
    dtype: DType = FLOAT32

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1") if self.ret_typ == "both" else ("output",)

    def expand(self, data: Operand) -> Any:
        lines, axis = _lines(data, self.axis)
        length = lines.shape[axis]
        if self.k > length:
            raise ArgumentError(f"cannot choose k={self.k} of {length} entries.")
        if self.ret_typ in ("both", "indices"):
            require_numbering(length, "entries", self.dtype)
        best = PartialOrder(axis, self.is_ascend, self.k if self.k > 0 else length)(lines)
        if self.ret_typ == "indices":
            return cast(best, self.dtype)
        if self.ret_typ == "mask":
            ones = filled(data, 1, data.type.with_shape(*best.shape))
            return view(ScatterAlong(axis, length)(ones, best), data.shape)
        values = TakeAlong(axis)(lines, best)
        return [values, cast(best, self.dtype)] if self.ret_typ == "both" else values
