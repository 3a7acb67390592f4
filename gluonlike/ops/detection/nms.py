"""Non-maximum suppression, and the primitive steps that it is made of.

`rows` has the shape (batch, boxes, fields). The steps hand on lists of row numbers: int64 arrays of
shape (batch, count), in which -1 fills the end.
"""

import math
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.detection.geometry import BoxFormat, overlap, widened
from gluonlike.ops.primitives import Join, divide_axis, view
from gluonlike.ops.tensor.gather import summed_at


def batch_numbers(xp: Any, array: Array) -> Array:
    """A column that indexes the first axis of `array`, beside a list of row numbers."""
    return xp.arange(len(array))[:, None]


class RankRows(Op, name="_rank_rows", in_mxnet=False):
    """The `count` rows with the highest scores above `threshold`, best first. Ties keep their order.

    Unless `id_index` is negative, rows of the class `background` are left out.
    """

    inputs = ("rows",)
    count: int
    score_index: int
    threshold: float
    id_index: int = -1
    background: int = -1

    def infer(self, rows: ArrayType) -> ArrayType:
        return ArrayType((rows.shape[0], self.count), INT64)

    def forward(self, xp: Any, rows: Array) -> Array:
        scores = widened(rows[..., self.score_index])
        is_valid = scores > self.threshold
        if self.id_index >= 0:
            is_valid &= rows[..., self.id_index] != self.background
        order = xp.argsort(xp.where(is_valid, -scores, xp.inf), 1, kind="stable")[:, : self.count]
        return xp.where(xp.take_along_axis(is_valid, order, 1), order, -1)


class Suppress(Op, name="_suppress", in_mxnet=False):
    """Greedy NMS: the first `count` `ranked` rows that no earlier survivor overlaps by over `threshold`.

    Boxes are corners, which `margin` widens. With an `id_index`, only rows of one class compete.
    """

    inputs = ("rows", "ranked")
    count: int
    coord_start: int
    threshold: float
    id_index: int = -1
    margin: float = 0.0

    def infer(self, rows: ArrayType, ranked: ArrayType) -> ArrayType:
        return ranked.with_shape(ranked.shape[0], self.count)

    def forward(self, xp: Any, rows: Array, ranked: Array) -> Array:
        batch, places = batch_numbers(xp, rows), xp.arange(ranked.shape[1])
        candidates, is_open = rows[batch, ranked], ranked >= 0
        boxes = candidates[..., self.coord_start : self.coord_start + 4]
        classes = xp.trunc(candidates[..., self.id_index])
        survivors = xp.full((len(rows), self.count), -1, INT64)
        for turn in range(min(self.count, len(places))):
            best = is_open.argmax(1)[:, None]
            survivors[:, turn : turn + 1] = xp.where(is_open[batch, best], ranked[batch, best], -1)
            loses = overlap(xp, boxes[batch, best], boxes, self.margin) > self.threshold
            if self.id_index >= 0:
                loses &= classes == classes[batch, best]
            is_open &= ~loses & (places > best)
        return survivors


class PickRows(Op, name="_pick_rows", in_mxnet=False):
    """The `chosen` rows. Each -1 gives a row of `filler`."""

    inputs = ("rows", "chosen")
    saves = ("chosen",)
    filler: float

    def infer(self, rows: ArrayType, chosen: ArrayType) -> ArrayType:
        return rows.with_shape(*chosen.shape, rows.shape[2])

    def forward(self, xp: Any, rows: Array, chosen: Array) -> Array:
        return xp.where(chosen[..., None] >= 0, rows[batch_numbers(xp, rows), chosen], self.filler)

    def backward(self, grad: Operand, out: Operand, rows: Operand, chosen: Operand) -> Gradients:
        return ReturnRows(rows.shape[1])(grad, chosen), None


class ReturnRows(Op, name="_return_rows", in_mxnet=False):
    """`count` rows of zeros, with each of `picked` added to the row that it was `chosen` from."""

    inputs = ("picked", "chosen")
    saves = ("chosen",)
    count: int

    def infer(self, picked: ArrayType, chosen: ArrayType) -> ArrayType:
        return picked.with_shape(picked.shape[0], self.count, picked.shape[2])

    def forward(self, xp: Any, picked: Array, chosen: Array) -> Array:
        with_spare_row = len(picked), self.count + 1, picked.shape[2]
        return summed_at(xp, with_spare_row, (batch_numbers(xp, picked), chosen + 1), picked)[:, 1:]

    def backward(self, grad: Operand, out: Operand, picked: Operand, chosen: Operand) -> Gradients:
        return PickRows(0.0)(grad, chosen), None


class BoxNms(Op, name="_contrib_box_nms", aliases=["_contrib_box_non_maximum_suppression"]):
    """Non-maximum suppression on `data` (..., boxes, fields): the survivors, best first, then rows of -1.

    The `topk` highest scores above `valid_thresh` compete. A box is dropped if its IoU with a better survivor
    exceeds `overlap_thresh`. With an `id_index`, the class `background_id` is dropped, and only boxes of
    one class compete unless `force_suppress`. `topk=0` turns the operator off.
    """

    overlap_thresh: float = 0.5
    valid_thresh: float = 0.0
    topk: int = -1
    coord_start: int = 2
    score_index: int = 1
    id_index: int = -1
    background_id: int = -1
    force_suppress: bool = False
    in_format: BoxFormat = "corner"
    out_format: BoxFormat = "corner"

    def output_names(self) -> tuple[str, ...]:
        return ("output0",)

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        if data.ndim < 2 or data.shape[-1] < 5:
            raise ShapeError(f"expects rows of a score and four coordinates or more, but got {data.shape}.")
        fields = [*range(self.coord_start, self.coord_start + 4), self.score_index]
        fields += [self.id_index] if self.id_index >= 0 else []
        if len(set(fields) & set(range(data.shape[-1]))) < len(fields):
            raise ArgumentError(
                f"expects separate fields in rows of {data.shape[-1]}, but got "
                f"coord_start={self.coord_start}, score_index={self.score_index} "
                f"and id_index={self.id_index}."
            )
        return data

    def expand(self, data: Operand) -> Any:
        *batch, count, fields = data.shape
        rows = view(data, (math.prod(batch), count, fields))
        if self.topk == 0 or not data.size:
            return data * 1
        corners = self._converted(rows, "corner")
        contenders = count if self.topk < 0 else min(self.topk, count)
        rank = RankRows(contenders, self.score_index, self.valid_thresh, self.id_index, self.background_id)
        class_index = -1 if self.force_suppress else self.id_index
        survivors = Suppress(count, self.coord_start, self.overlap_thresh, class_index)(corners, rank(rows))
        converted = corners if self.out_format == "corner" else self._converted(rows, "center")
        return view(PickRows(-1.0)(converted, survivors), data.shape)

    def _converted(self, rows: Operand, format: BoxFormat) -> Any:
        if format == self.in_format:
            return rows
        lengths = self.coord_start, 2, 2, rows.shape[2] - self.coord_start - 4
        before, first, second, after = divide_axis(rows, 2, lengths)
        if format == "corner":
            return Join(2)(before, first - second / 2, first + second / 2, after)
        return Join(2)(before, (first + second) / 2, second - first, after)
