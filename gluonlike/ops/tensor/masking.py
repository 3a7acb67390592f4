"""Operators whose results' sizes depend on values. On a GPU they wait for it."""

from typing import Any

from gluonlike.core.numpy_mode import mode
from gluonlike.core.op import Op, numpy_operator
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.errors import ShapeError, TraceError
from gluonlike.ops.checks import normalize_axis
from gluonlike.ops.primitives import resized
from gluonlike.ops.tensor.gather import take_entries
from gluonlike.ops.tensor.slicing import SliceAxis


class Nonzero(Op, name="_nonzero", in_mxnet=False):
    """The coordinates of the nonzero elements of an array of `axes` axes: one result for each."""

    has_dynamic_shape = True
    axes: int = 1

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * self.axes

    def infer(self, data: ArrayType) -> list[ArrayType]:
        return [ArrayType((data.size,), INT64)] * self.axes

    def forward(self, xp: Any, data: Array) -> list[Array]:
        return list(xp.nonzero(data))

    def for_export(self, mask: Operand, *_: Operand) -> Any:
        if not mode.shape:
            raise TraceError("Cannot export the graph: MXNet selects by a mask only in NumPy mode.")
        rows, flatten = numpy_operator("_npx_nonzero")(mask), numpy_operator("_np_reshape", newshape=-1)
        columns = [flatten(SliceAxis(1, axis, axis + 1)(rows)) for axis in range(self.axes)]
        return columns if self.axes > 1 else columns[0]


def check_mask(mask: Shape, shape: Shape, axis: int) -> None:
    if axis < 0 or mask != shape[axis : axis + len(mask)]:
        raise IndexError(f"A mask of shape {mask} does not fit an array of shape {shape} at axis {axis}.")


class MaskIndices(Nonzero, name="_mask_indices", in_mxnet=False):
    """`Nonzero` of a mask, which must fit `data` from `axis` on."""

    inputs = ("mask", "data")
    axis: int = 0

    def infer(self, mask: ArrayType, *data: ArrayType) -> list[ArrayType]:
        check_mask(mask.shape, data[0].shape, self.axis)
        return super().infer(mask)

    def forward(self, xp: Any, mask: Array, *data: Array) -> list[Array]:
        return super().forward(xp, mask)


class Unique(Op, name="_unique", in_mxnet=False):
    """The distinct elements in ascending order, where each first occurs, each element's rank, and counts."""

    has_dynamic_shape = True

    def output_names(self) -> tuple[str, ...]:
        return "values", "first", "inverse", "counts"

    def infer(self, data: ArrayType) -> list[ArrayType]:
        return [data.with_shape(data.size), *[ArrayType((data.size,), INT64)] * 3]

    def forward(self, xp: Any, data: Array) -> list[Array]:
        return list(xp.unique(data.reshape(-1), return_index=True, return_inverse=True, return_counts=True))


class BooleanMask(Op, name="_contrib_boolean_mask"):
    """The entries of an axis at which the vector `index` is nonzero."""

    has_dynamic_shape = True
    inputs = ("data", "index")
    axis: int = 0

    def infer(self, data: ArrayType, index: ArrayType) -> ArrayType:
        axis = normalize_axis(self.axis, data.ndim)
        if index.shape != (size := data.shape[axis],):
            raise ShapeError(f"expects an index of shape ({size},), but got {index.shape}.")
        return resized(data, axis, size)

    def expand(self, data: Operand, index: Operand) -> Any:
        return take_entries(data, normalize_axis(self.axis, data.ndim), Nonzero()(index))
