"""Copies and in-place writes as pure functions, which is how the tape and graphs record them."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ShapeError, TraceError
from gluonlike.ops.checks import same_dtype
from gluonlike.ops.primitives import ViewAs, filled, view
from gluonlike.ops.tensor import gather
from gluonlike.ops.tensor.subscript import (
    EVERYTHING,
    Entries,
    Keyed,
    Subscript,
    as_span,
    mxnet_operator,
    native_key,
    select,
    selected_shape,
    slice_attributes,
    spelled_out,
)


class Duplicate(Op, name="_duplicate", in_mxnet=False):
    """The same values in new memory."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return data.copy()

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad

    def for_export(self, data: Operand) -> Any:
        return mxnet_operator("_copy")(data)


class Overwrite(Op, name="_overwrite", in_mxnet=False):
    """`data`, with `value` in place of its elements from `offset` on."""

    inputs = ("data", "value")
    offset: int

    def infer(self, data: ArrayType, value: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array, value: Array) -> Array:
        result = data.copy()
        result.reshape(-1)[self.offset : self.offset + value.size] = value.reshape(-1)
        return result

    def backward(self, grad: Operand, out: Operand, data: Operand, value: Operand) -> Gradients:
        return (
            lambda: self(grad, filled(grad, 0, value.type)),
            lambda: ViewAs(value.type.shape, self.offset)(grad),
        )


class Assign(Keyed, name="_assign", in_mxnet=False):
    """`data` after `data[key] = value`. Where indices repeat, the last write stays."""

    inputs = ("data", "value", "*indices")

    def infer(self, data: ArrayType, value: ArrayType, *indices: ArrayType) -> ArrayType:
        same_dtype(data, value)
        check_fits(value.shape, selected_shape(self.entries, data.shape, indices))
        return data

    def forward(self, xp: Any, data: Array, value: Array, *indices: Array) -> Array:
        result = data.copy()
        gather.write(xp, result, native_key(self.entries, indices), without_leading_ones(value))
        return result

    def backward(
        self, grad: Operand, out: Operand, data: Operand, value: Operand, *indices: Operand
    ) -> Gradients:
        def of_value() -> Any:
            chosen = select(self.entries, grad, indices)
            if indices:
                chosen = chosen * LastWrites(self.entries)(grad, *indices)
            return view(chosen, (1,) * (value.ndim - chosen.ndim) + chosen.type.shape)

        return lambda: self(grad, filled(grad, 0, grad.type.with_shape(1)), *indices), of_value

    def for_export(self, data: Operand, value: Operand, *indices: Operand) -> Any:
        if indices:
            raise TraceError(
                "MXNet's graphs cannot assign through arrays of indices. To export this graph, use nd.where."
            )
        spread = mxnet_operator("zeros_like")(Subscript(self.entries)(data)) + value
        entries = spelled_out(self.entries, data.ndim) if "..." in self.entries[:-1] else self.entries
        spans = [as_span(entry) for entry in entries if entry not in (None, "...")]
        if all(span == EVERYTHING for span in spans):
            return mxnet_operator("reshape_like")(spread, data)
        return _placed(mxnet_operator("Reshape", shape=-1)(spread), data, slice_attributes(spans))


def _placed(values: Operand, data: Operand, bounds: dict[str, Any]) -> Any:
    """`data` with flat `values` in a slice.

    MXNet imports no block that it cannot differentiate, so its `_slice_assign` moves only positions.
    """
    zeros_like, cast = mxnet_operator("zeros_like"), mxnet_operator("Cast", dtype="int32")
    # 1, 2, 3 and so on, for any number of values.
    counting = mxnet_operator("sort")(mxnet_operator("argsort", dtype="int32")(zeros_like(values))) + 1
    nowhere = cast(zeros_like(data))
    counting = mxnet_operator("reshape_like")(counting, mxnet_operator("slice", **bounds)(nowhere))
    sources = mxnet_operator("BlockGrad")(SliceAssign(**bounds)(nowhere, counting))
    return mxnet_operator("where")(sources, mxnet_operator("take")(values, sources - 1), data)


class LastWrites(Keyed, name="_last_writes", in_mxnet=False):
    """For each element that the key selects: 1 if no later one has the same place in `data`, else 0."""

    inputs = ("data", "*indices")

    def infer(self, data: ArrayType, *indices: ArrayType) -> ArrayType:
        return data.with_shape(*selected_shape(self.entries, data.shape, indices))

    def forward(self, xp: Any, data: Array, *indices: Array) -> Array:
        key, writers = native_key(self.entries, indices), xp.empty(data.shape, xp.int64)
        selection = data[key]
        order = xp.arange(selection.size).reshape(selection.shape)
        gather.write(xp, writers, key, order)
        return writers[key] == order


class SliceAssign(Op, name="_slice_assign", aliases=["_crop_assign"]):
    """`lhs`, with `rhs` in place of the slice that `begin`, `end` and `step` give for the first axes."""

    inputs = ("lhs", "rhs")
    begin: tuple[int | None, ...]
    end: tuple[int | None, ...]
    step: tuple[int | None, ...] = ()

    def expand(self, lhs: Operand, rhs: Operand) -> Any:
        steps = self.step or (None,) * len(self.begin)
        if not len(self.begin) == len(self.end) == len(steps):
            raise ShapeError(f"expects bounds of one length, but got {self.begin}, {self.end} and {steps}.")
        entries: Entries = tuple(zip(self.begin, self.end, steps, strict=True))
        return Assign(entries)(lhs, rhs)


def check_fits(value: Shape, selection: Shape) -> None:
    """A value is broadcast to the selection, and may have more leading axes of size 1."""
    padded = (1,) * (len(value) - len(selection)) + selection
    if any(given not in (1, wanted) for given, wanted in zip(value[::-1], padded[::-1], strict=False)):
        raise ShapeError(f"Cannot assign a value of shape {value} to a selection of shape {selection}.")


def without_leading_ones(value: Array) -> Array:
    leading = next((axis for axis, size in enumerate(value.shape) if size != 1), value.ndim)
    return value.reshape(value.shape[leading:])
