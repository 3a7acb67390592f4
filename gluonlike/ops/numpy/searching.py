"""Binary search, counting, and results whose length is a value."""

from typing import Any, Literal

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape, same_dtype
from gluonlike.ops.tensor.gather import ScatterAlong


class SearchSorted(Op, name="_search_sorted", in_mxnet=False):
    """Where each of `values` belongs in the ascending vector `table`: before or after its equals."""

    inputs = ("table", "values")
    side: Literal["left", "right"]

    def infer(self, table: ArrayType, values: ArrayType) -> ArrayType:
        if table.ndim != 1:
            raise ShapeError(f"expects a sorted vector, but got shape {table.shape}.")
        same_dtype(table, values)
        return ArrayType(values.shape, INT64)

    def forward(self, xp: Any, table: Array, values: Array) -> Array:
        return xp.searchsorted(table, values, self.side)


class CountTo(Op, name="_count_to", in_mxnet=False):
    """0, 1, 2 and so on, up to but not including the one element of `stop`. On a GPU it waits for that."""

    has_dynamic_shape = True
    inputs = ("stop",)

    def infer(self, stop: ArrayType) -> ArrayType:
        return ArrayType((2**31,), INT64)

    def forward(self, xp: Any, stop: Array) -> list[Array]:
        if (count := int(stop.reshape(()))) < 0:
            raise ArgumentError(f"Cannot make an array of {count} elements.")
        return [xp.arange(count)]


class AddAt(Op, name="_add_at", in_mxnet=False):
    """The vector `totals`, with each of `terms` added at its place. The places are in range."""

    inputs = ("totals", "places", "terms")

    def expand(self, totals: Operand, places: Operand, terms: Operand) -> Any:
        require_shape("weights", terms.type, places.shape)
        return totals + ScatterAlong(0, totals.size)(terms, places)
