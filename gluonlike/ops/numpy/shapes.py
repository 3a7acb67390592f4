"""Reshaping, filling and reducing, with NumPy's shapes: a size of 0 is literal, and no axis need remain."""

import math
from collections import deque
from typing import Any, Literal

from gluonlike.core import dispatch
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import most
from gluonlike.core.state import state
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, ArrayType, DType, Shape
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import normalize_axes
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.magnitudes import MeanAndVariance
from gluonlike.ops.math.reduction import Max, Mean, Min, Product, Reduction, Sum
from gluonlike.ops.primitives import Broadcast, Fill, view
from gluonlike.ops.tensor.creation import Source, new_type
from gluonlike.ops.tensor.shape import Reshaping, fill_in


class Reshape(Reshaping, name="_np_reshape", aliases=["_npi_reshape"]):
    """The elements of `a` in a new shape, in which -1 stands for whatever size is left."""

    inputs = ("a",)
    newshape: Shape
    order: Literal["C"] = "C"

    def infer(self, a: ArrayType) -> ArrayType:
        try:
            return a.with_shape(*fill_in(self._sizes(a.shape), a.size))
        except ShapeError as reason:
            raise ShapeError(f"cannot turn shape {a.shape} into {self.newshape}: {reason}.") from None

    def _sizes(self, shape: Shape) -> list[int]:
        return list(self.newshape)


class ReshapeByCodes(Reshape, name="_npx_reshape"):
    """The elements of `a` in a new shape, whose entries may be codes:

    - -1 stands for whatever size is left;
    - -2 keeps a dimension, -3 drops one of size 1, and -4 keeps all the remaining ones;
    - -5 merges two dimensions, and -6 splits one into the next two entries.

    With `reverse`, codes are matched from the right.
    """

    reverse: bool = False

    def _sizes(self, shape: Shape) -> list[int]:
        order = -1 if self.reverse else 1
        pending, dimensions, sizes = deque(self.newshape[::order]), deque(shape[::order]), list[int]()
        try:
            while pending:
                match pending.popleft():
                    case -2:
                        sizes.append(dimensions.popleft())
                    case -3:
                        if dimensions.popleft() != 1:
                            raise ShapeError("-3 drops only a dimension of size 1")
                    case -4:
                        sizes += dimensions
                        dimensions.clear()
                    case -5:
                        sizes.append(dimensions.popleft() * dimensions.popleft())
                    case -6:
                        sizes += fill_in([pending.popleft(), pending.popleft()], dimensions.popleft())
                    case size:
                        sizes.append(size)
                        if dimensions:
                            dimensions.popleft()
        except IndexError:
            raise ShapeError("the codes use more dimensions or sizes than there are") from None
        return sizes[::order]


class Squeeze(Reshaping, name="_np_squeeze"):
    """`a` without the given axes of size 1, or without all of them."""

    inputs = ("a",)
    axis: Shape | None = None

    def infer(self, a: ArrayType) -> ArrayType:
        if self.axis is None:
            return a.with_shape(*(size for size in a.shape if size != 1))
        axes = normalize_axes(self.axis, a.ndim)
        if any(a.shape[axis] != 1 for axis in axes):
            raise ShapeError(f"removes only axes of size 1, but got axis {self.axis} of shape {a.shape}.")
        return a.with_shape(*_without(a.shape, axes))


class BroadcastTo(Op, name="_npi_broadcast_to"):
    """`array` repeated to `shape`, in which -2 keeps a dimension."""

    inputs = ("array",)
    shape: Shape = ()

    def expand(self, array: Operand) -> Any:
        own = (1,) * (len(self.shape) - array.ndim) + array.shape
        shape = tuple(kept if size == -2 else size for size, kept in zip(self.shape, own, strict=False))
        new_type(shape, array.type.dtype)
        return Broadcast(shape)(array)


class Full(Source, name="_npi_full"):
    """An array in which every element is `value`."""

    shape: Shape
    dtype: DType
    value: float

    def infer(self) -> ArrayType:
        return new_type(self.shape, self.dtype).with_shape(*self.shape)

    def expand(self) -> Any:
        return dispatch.create(Fill(self.shape, self.value, self.dtype), state.array_class)


class NumpyReduction(Op):
    """The reduction `of` over `axis`, or by default over all, after a conversion to `dtype`."""

    inputs = ("a",)
    axis: Shape | None = None
    dtype: DType | None = None
    keepdims: bool = False

    of = Reduction()

    def natural_dtype(self, given: DType) -> DType:
        return given

    def expand(self, a: Operand) -> Any:
        axes = _chosen(self.axis, a.ndim)
        terms = cast(a, self.natural_dtype(a.type.dtype) if self.dtype is None else self.dtype)
        result = self.of.reduce(terms, axes) if axes else terms
        return result if self.keepdims else view(result, _without(a.shape, axes))


class NumpySum(NumpyReduction, name="_np_sum"):
    of = Sum()

    def natural_dtype(self, given: DType) -> DType:
        return INT64 if given.kind in "biu" else given


class NumpyProduct(NumpyReduction, name="_np_prod", aliases=["_np_product"]):
    of = Product()

    def natural_dtype(self, given: DType) -> DType:
        return INT64 if given.kind in "biu" else given


class NumpyMean(NumpyReduction, name="_npi_mean"):
    of = Mean()

    def natural_dtype(self, given: DType) -> DType:
        return FLOAT32 if given.kind in "biu" else given


class NumpyMax(NumpyReduction, name="_np_max", aliases=["_np_amax"]):
    of = Max()


class NumpyMin(NumpyReduction, name="_np_min", aliases=["_np_amin"]):
    of = Min()


class Variance(Op, name="_npi_var"):
    """The sum of squared deviations over `axis`, or by default over all, by their number less `ddof`."""

    inputs = ("a",)
    axis: Shape | None = None
    dtype: DType | None = None
    ddof: int = 0
    keepdims: bool = False

    def expand(self, a: Operand) -> Any:
        axes, given = _chosen(self.axis, a.ndim), a.type.dtype if self.dtype is None else self.dtype
        is_integral = given.kind in "biu"
        spread = MeanAndVariance.over(cast(a, FLOAT64 if is_integral else accumulating(given)), axes)
        count = math.prod(a.shape[axis] for axis in axes)
        mean_square = (
            spread.mean_square * count / most(count - self.ddof, 0) if self.ddof else spread.mean_square
        )
        result = cast(self.finish(mean_square, spread.unit), FLOAT32 if is_integral else given)
        return result if self.keepdims else view(result, _without(a.shape, axes))

    def finish(self, mean_square: Any, unit: Any) -> Any:
        return mean_square * unit * unit


class StandardDeviation(Variance, name="_npi_std"):
    """The root of the variance. Equal values get a gradient of zero, where the root's slope is infinite."""

    def finish(self, mean_square: Any, unit: Any) -> Any:
        return unary.sqrt(mean_square + (mean_square == 0)) * (mean_square != 0) * unit


def _chosen(axis: Shape | None, ndim: int) -> Shape:
    return tuple(range(ndim)) if axis is None else tuple(sorted(normalize_axes(axis, ndim)))


def _without(shape: Shape, axes: Shape) -> Shape:
    return tuple([size for axis, size in enumerate(shape) if axis not in axes])
