"""Non-maximum suppression."""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.detection.geometry import BoxFormat
from gluonlike.ops.detection.suppression_primitives import PickRows, RankRows, Suppress
from gluonlike.ops.primitives import Join, divide_axis, view


class BoxNms(Op, name="_contrib_box_nms", aliases=["_contrib_box_non_maximum_suppression"]):
    """In each list of `data` (..., boxes, fields), the boxes that survive, best first, then rows of -1.

    The `topk` highest scores above `valid_thresh` compete. A box falls if its intersection over union with
    a better survivor exceeds `overlap_thresh`. With an `id_index`, the class `background_id` is dropped,
    and only boxes of one class compete unless `force_suppress`. `topk=0` turns the operator off.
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
