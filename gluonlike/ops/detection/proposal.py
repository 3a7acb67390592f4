"""Faster R-CNN's region proposals. Corners are in pixels, and both belong to the box."""

import math
from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.detection import geometry
from gluonlike.ops.detection.geometry import require_axes, require_floats, require_positive, widened
from gluonlike.ops.detection.nms import RankRows, Suppress, batch_numbers

_CORNERS, _SCORE, _FIELDS = 0, 4, 5


class MultiProposal(Op, name="_contrib_MultiProposal"):
    """`rpn_post_nms_top_n` rows of image number and corners per image, and with `output_score` their scores.

    Each pixel has A anchors, one per ratio and scale. The last A channels of `cls_prob` (batch, 2A, H, W)
    score them, and `bbox_pred` (batch, 4A, H, W) moves them: by offsets, or with `iou_loss` each corner by
    pixels. `im_info` (batch, 3) is each image's height, width and scale. Boxes are cut to the image, and
    those below `rpn_min_size * scale` score -1. The `rpn_pre_nms_top_n` best go through suppression at
    `threshold`. If too few survive, they repeat.
    """

    inputs = ("cls_prob", "bbox_pred", "im_info")
    rpn_pre_nms_top_n: int = 6000
    rpn_post_nms_top_n: int = 300
    threshold: float = 0.7
    rpn_min_size: int = 16
    scales: tuple[float, ...] = (4.0, 8.0, 16.0, 32.0)
    ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    feature_stride: int = 16
    output_score: bool = False
    iou_loss: bool = False

    def output_names(self) -> tuple[str, ...]:
        return ("output", "score") if self.output_score else ("output",)

    def infer(self, cls_prob: ArrayType, bbox_pred: ArrayType, im_info: ArrayType) -> list[ArrayType]:
        require_floats(cls_prob, bbox_pred, im_info)
        require_positive("scales", self.scales)
        require_positive("ratios", self.ratios)
        for name in "rpn_post_nms_top_n", "feature_stride":
            if getattr(self, name) < 1:
                raise ArgumentError(f"expects a positive {name}, but got {getattr(self, name)}.")
        per_pixel = len(self.scales) * len(self.ratios)
        require_axes("cls_prob", cls_prob, "batch", 2 * per_pixel, "height", "width")
        batch, _, height, width = cls_prob.shape
        if not height * width:
            raise ShapeError(f"expects maps of at least one pixel, but got shape {cls_prob.shape}.")
        require_shape("bbox_pred", bbox_pred, (batch, 4 * per_pixel, height, width))
        require_shape("im_info", im_info, (batch, 3))
        count = batch * self.rpn_post_nms_top_n
        return [cls_prob.with_shape(count, 5), cls_prob.with_shape(count, 1)][: 1 + self.output_score]

    def expand(self, cls_prob: Operand, bbox_pred: Operand, im_info: Operand) -> Any:
        move = MovedAnchors(self.scales, self.ratios, self.feature_stride, self.rpn_min_size, self.iou_loss)
        rows = move(cls_prob, bbox_pred, im_info)
        count = min(self.rpn_pre_nms_top_n, rows.shape[1]) if self.rpn_pre_nms_top_n > 0 else rows.shape[1]
        ranked = RankRows(count, _SCORE, -math.inf)(rows)
        survivors = Suppress(self.rpn_post_nms_top_n, _CORNERS, self.threshold, margin=1.0)(rows, ranked)
        regions, scores = RepeatedSurvivors()(rows, survivors)
        return [regions, scores] if self.output_score else regions


class Proposal(MultiProposal, name="_contrib_Proposal"):
    """`MultiProposal` for a batch of one image."""

    def infer(self, cls_prob: ArrayType, bbox_pred: ArrayType, im_info: ArrayType) -> list[ArrayType]:
        types = super().infer(cls_prob, bbox_pred, im_info)
        if cls_prob.shape[0] != 1:
            raise ShapeError(f"takes one image, but got {cls_prob.shape[0]}. Use MultiProposal.")
        return types


class MovedAnchors(Op, name="_moved_anchors", in_mxnet=False):
    """A row of corners and a score for each anchor of each pixel."""

    inputs = ("cls_prob", "bbox_pred", "im_info")
    scales: tuple[float, ...]
    ratios: tuple[float, ...]
    stride: int
    least_size: int
    moves_corners: bool

    def infer(self, cls_prob: ArrayType, bbox_pred: ArrayType, im_info: ArrayType) -> ArrayType:
        return cls_prob.with_shape(cls_prob.shape[0], math.prod(cls_prob.shape[1:]) // 2, _FIELDS)

    def forward(self, xp: Any, cls_prob: Array, bbox_pred: Array, im_info: Array) -> Array:
        _, channels, height, width = cls_prob.shape
        scores = widened(cls_prob[:, channels // 2 :]).transpose(0, 2, 3, 1)[..., None]
        offsets = widened(bbox_pred).transpose(0, 2, 3, 1).reshape(*scores.shape[:-1], 4)
        info = widened(im_info)[:, None, None, None]
        image_size, least = xp.flip(info[..., :2], -1), info[..., 2:] * self.least_size
        pixels = xp.asarray(np.dstack(np.meshgrid(range(width), range(height)))[:, :, None], scores.dtype)
        middles, sizes = pixels * self.stride + self.stride / 2, xp.asarray(self._sizes(), scores.dtype)
        if self.moves_corners:
            edges = geometry.corners_of(xp, middles, sizes) + offsets
        else:
            edges = geometry.moved(xp, middles, sizes, offsets)
        low, high = (
            xp.maximum(xp.minimum(corner, image_size - 1), 0)
            for corner in (edges[..., :2], edges[..., 2:] - 1)
        )
        is_small = (high - low + 1 < least).any(-1)[..., None]
        is_padding = (pixels >= xp.floor(image_size / self.stride)).any(-1)[..., None]
        growth = xp.where(is_small, least / 2, 0)
        return xp.concatenate([low - growth, high + growth, xp.where(is_small | is_padding, -1, scores)], -1)

    def _sizes(self) -> list[tuple[float, float]]:
        """Each anchor's width and height. They are whole pixels before they are scaled."""
        sizes = []
        for ratio in self.ratios:
            width = math.floor(math.sqrt(math.floor(self.stride**2 / ratio)) + 0.5)
            height = math.floor(width * ratio + 0.5)
            sizes += [(width * scale, height * scale) for scale in self.scales]
        return sizes


class RepeatedSurvivors(Op, name="_repeated_survivors", in_mxnet=False):
    """The regions and the scores of the `survivors`, which start over where -1 fills their list."""

    inputs = ("rows", "survivors")

    def output_names(self) -> tuple[str, ...]:
        return "regions", "scores"

    def infer(self, rows: ArrayType, survivors: ArrayType) -> list[ArrayType]:
        return [rows.with_shape(survivors.size, 5), rows.with_shape(survivors.size, 1)]

    def forward(self, xp: Any, rows: Array, survivors: Array) -> list[Array]:
        batch, found = batch_numbers(xp, rows), (survivors >= 0).sum(1, keepdims=True)
        chosen = rows[batch, survivors[batch, xp.arange(survivors.shape[1]) % xp.maximum(found, 1)]]
        images = xp.broadcast_to(batch, survivors.shape)[..., None].astype(rows.dtype)
        return [xp.concatenate([images, chosen[..., :_SCORE]], 2), chosen[..., _SCORE]]
