"""The steps of non-maximum suppression.

`rows` has the shape (batch, boxes, fields). The steps hand on lists of row numbers: int64 arrays of
shape (batch, count), in which -1 fills the end.
"""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.ops.detection.geometry import overlap, widened
from gluonlike.ops.scattering import summed_at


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
    """The first `count` of the `ranked` rows that no earlier survivor overlaps by more than `threshold`.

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
