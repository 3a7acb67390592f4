"""Boxes, anchors and non-maximum suppression. Results keep their fixed number of rows, with -1 for none."""

import math
from typing import Any

import numpy as np

from gluonlike.core.sizes import least
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, ArrayType
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.reduction import best_first
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.detection.boxes import BoxDecode, BoxIou
from gluonlike.ops.detection.multibox import CLASS, AnchorGrid, Candidates, MarkSurvivors
from gluonlike.ops.detection.nms import PickRows, RankRows, Suppress
from gluonlike.ops.detection.roi import RoiAlign, RoiPooling
from gluonlike.ops.math import unary
from gluonlike.ops.math.binary import maximum, minimum
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.ordering import ArgMax
from gluonlike.ops.math.reduction import ExtremeOver
from gluonlike.ops.math.selection import Clip, Keep
from gluonlike.ops.primitives import Join, Narrow, Widen, divide_axis, filled, view
from gluonlike.ops.tensor.gather import ScatterAlong, TakeAlong


def _wide(values: Value) -> Any:
    return cast(values, accumulating(values.type.dtype))


def _halves(boxes: Value) -> list[Any]:
    return divide_axis(_wide(boxes), boxes.ndim - 1, [2, 2])


def _middles_and_sizes(corners: Value) -> list[Any]:
    low, high = _halves(corners)
    return [(low + high) / 2, high - low]


def _corners(middles: Any, sizes: Any) -> Any:
    return Join(middles.ndim - 1)(middles - sizes / 2, middles + sizes / 2)


def _field(rows: Value, index: int) -> Any:
    return view(Narrow(2, index, 1)(rows), rows.shape[:2])


def _column(values: Value) -> Any:
    return view(values, (*values.shape, 1))


@rule(BoxDecode)
def box_decode(b: Builder, op: BoxDecode, data: Value, anchors: Value) -> Any:
    units = np.array([op.std0, op.std1, op.std2, op.std3], accumulating(data.type.dtype))
    shifts, growths = _halves(_wide(data) * b.constant(units))
    if op.clip > 0:
        growths = Clip(-math.inf, op.clip)(growths)
    middles, sizes = _halves(anchors) if op.format == "center" else _middles_and_sizes(anchors)
    return _corners(shifts * sizes + middles, unary.exp(growths) * sizes)


@rule(BoxIou)
def box_iou(b: Builder, op: BoxIou, lhs: Value, rhs: Value) -> Any:
    def area(low: Any, high: Any) -> Any:
        width, height = divide_axis(unary.relu(high - low), 2, [1, 1])
        return width * height

    pair = view(lhs, (lhs.size // 4, 1, 4)), view(rhs, (1, rhs.size // 4, 4))
    one, other = (_halves(_corners(*_halves(each)) if op.format == "center" else each) for each in pair)
    shared = area(maximum(one[0], other[0]), minimum(one[1], other[1]))
    return Keep()(shared > 0, shared / (area(*one) + area(*other) - shared))


@rule(AnchorGrid)
def anchor_grid(b: Builder, op: AnchorGrid) -> Any:
    pairs = [*((size, op.ratios[0]) for size in op.sizes), *((op.sizes[0], each) for each in op.ratios[1:])]
    sizes, ratios = np.array(pairs).T[..., None]
    widths, heights = b.constant(sizes * ratios**0.5) * op.height / op.width, b.constant(sizes / ratios**0.5)
    rows, columns = b.positions(op.height, 1, 1, 1), b.positions(1, op.width, 1, 1)
    y, x = (
        b.broadcast((cast(places, FLOAT64) + offset) * step, (op.height, op.width, 1, 1))
        for places, offset, step in zip((rows, columns), op.offsets, op.steps, strict=True)
    )
    corners = _corners(Join(3)(x, y), Join(1)(widths, heights))
    return Clip(0.0, 1.0)(corners) if op.clip else corners


@rule(Candidates)
def candidates(b: Builder, op: Candidates, probabilities: Value, offsets: Value, anchors: Value) -> Any:
    batch, classes, count = probabilities.shape
    scores = _wide(probabilities)
    competes = cast(b.positions(classes, 1) != op.background, scores.type.dtype) * (scores > -1)
    scores = Keep(-1.0)(competes, scores)
    best = view(cast(ArgMax(1)(scores), scores.type.dtype), (batch, count, 1))
    score = view(ExtremeOver((1,), largest=True)(scores), (batch, count, 1))
    x, y, width, height = op.variances
    decode = BoxDecode(x, y, width, height, format="corner")
    corners = decode(view(_wide(offsets), (batch, count, 4)), _wide(anchors))
    rows = Join(2)(best - (best > op.background), score, Clip(0.0, 1.0)(corners) if op.clip else corners)
    is_found = (score >= op.threshold) * (score > -1)
    return TakeAlong(1)(Keep(-1.0)(is_found, rows), best_first(b, is_found, 1, count))


@rule(RankRows)
def rank_rows(b: Builder, op: RankRows, rows: Value) -> Any:
    scores = _wide(_field(rows, op.score_index))
    is_valid = scores > op.threshold
    if op.id_index >= 0:
        is_valid = is_valid * (_wide(_field(rows, op.id_index)) != op.background)
    order = best_first(b, Keep(-math.inf)(is_valid, scores), 1, op.count)
    return Keep(-1)(cast(TakeAlong(1)(is_valid, order), INT64), order)


@rule(PickRows)
def pick_rows(b: Builder, op: PickRows, rows: Value, chosen: Value) -> Any:
    places = _column(chosen)
    return Keep(op.filler)(cast(places >= 0, rows.type.dtype), TakeAlong(1)(rows, unary.relu(places)))


@rule(Suppress)
def suppress(b: Builder, op: Suppress, rows: Value, ranked: Value) -> Any:
    if op.threshold < 0:
        return NotImplemented
    batch, count = ranked.shape
    contenders = cast(PickRows(0.0)(rows, ranked), FLOAT32)
    # ONNX would turn an inside-out box around, where ours has no area.
    low, high = _halves(Narrow(2, op.coord_start, 4)(contenders))
    boxes = Join(2)(low, maximum(low, high + op.margin))
    # Scores that fall with the rank, so that ties are settled as they are here.
    scores = view(cast((count - b.positions(count)) * (ranked >= 0), FLOAT32), (batch, 1, count))
    if op.id_index >= 0:
        ids = view(cast(_field(contenders, op.id_index), INT64), (batch, 1, count))
        classes = b.node("Unsqueeze", b.node("Unique", ids), [1])
        scores = b.node("Where", b.node("Equal", ids, classes), scores, b.scalar(0, FLOAT32))
    limits = np.array([min(float(op.threshold), 1)], FLOAT32), np.array([0.5], FLOAT32)
    selected = b.node("NonMaxSuppression", boxes, scores, [count], *limits)
    places = b.node("Gather", selected, [0, 2], axis=1)
    ones = b.node("Expand", b.scalar(1, INT64), b.node("Shape", places, end=1))
    survives = b.node("ScatterND", filled(ranked, 0), places, ones, type=ArrayType(ranked.shape, INT64))
    order = best_first(b, survives, 1, least(count, op.count))
    survivors = TakeAlong(1)((ranked + 1) * survives, order)
    return Widen(1, 0, op.count)(survivors) - 1


@rule(MarkSurvivors)
def mark_survivors(b: Builder, op: MarkSurvivors, rows: Value, ranked: Value, survivors: Value) -> Any:
    (_, total, fields), count = rows.shape, ranked.shape[1]
    marks = ScatterAlong(1, total + 1)(filled(survivors, 1), survivors + 1)
    survives = Widen(1, 0, total)(TakeAlong(1)(marks, ranked + 1))
    result = Join(1)(PickRows(-1.0)(rows, ranked), Narrow(1, count, total - count)(rows))
    ids, rest = divide_axis(result, 2, [CLASS + 1, fields - CLASS - 1])
    return Join(2)(Keep(-1.0)(cast(_column(survives), rows.type.dtype), ids), rest)


@rule(RoiPooling, RoiAlign)
def region_pooling(b: Builder, op: RoiPooling | RoiAlign, data: Value, rois: Value) -> Any:
    if isinstance(op, RoiAlign) and op.position_sensitive:
        return NotImplemented
    data, (numbers, corners) = cast(data, FLOAT32), divide_axis(cast(rois, FLOAT32), 1, [1, 4])
    is_region, count = numbers > -1, rois.shape[0]
    numbers, scale = Keep()(is_region, numbers), float(op.spatial_scale)
    if isinstance(op, RoiPooling):
        regions = Join(1)(numbers, corners)
        pooled = b.node("MaxRoiPool", data, regions, pooled_shape=op.pooled_size, spatial_scale=scale)
    else:
        pooled = b.node(
            "RoiAlign",
            data,
            corners,
            view(cast(numbers, INT64), (count,)),
            output_height=op.pooled_size[0],
            output_width=op.pooled_size[1],
            sampling_ratio=max(op.sample_ratio, 0),
            spatial_scale=scale,
            coordinate_transformation_mode="half_pixel" if op.aligned else "output_half_pixel",
        )
    type = data.type.with_shape(count, data.shape[1], *op.pooled_size)
    return Keep()(view(is_region, (count, 1, 1, 1)), pooled.typed(type))
