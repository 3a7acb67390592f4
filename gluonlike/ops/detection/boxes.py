"""Box overlap (IoU), and encoding boxes as offsets from anchors. As in MXNet, their gradients are zero."""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.detection import geometry
from gluonlike.ops.detection.geometry import BoxFormat, require_axes, require_floats
from gluonlike.ops.detection.nms import batch_numbers
from gluonlike.ops.tensor.gather import read


class BoxIou(Op, name="_contrib_box_iou"):
    """Intersection over union of every pair: shapes (*a, 4) and (*b, 4) give (*a, *b)."""

    inputs = ("lhs", "rhs")
    format: BoxFormat = "corner"

    def infer(self, lhs: ArrayType, rhs: ArrayType) -> ArrayType:
        require_floats(lhs, rhs)
        if any(boxes.ndim < 2 or boxes.shape[-1] != 4 for boxes in (lhs, rhs)):
            raise ShapeError(
                f"expects two arrays of shape (..., boxes, 4), but got {lhs.shape} and {rhs.shape}."
            )
        return lhs.with_shape(*lhs.shape[:-1], *rhs.shape[:-1])

    def forward(self, xp: Any, lhs: Array, rhs: Array) -> Array:
        if self.format == "center":
            lhs, rhs = (geometry.corners_of(xp, *geometry.halves(boxes)) for boxes in (lhs, rhs))
        return geometry.overlap(xp, lhs.reshape(-1, 1, 4), rhs.reshape(-1, 4))


class BoxEncode(Op, name="_contrib_box_encode"):
    """Regression targets `(offsets - means) / stds` and their masks, both (batch, anchors, 4).

    Where `samples` (batch, anchors) exceeds 0.5, the offsets lead from `anchors` (batch, anchors, 4) to
    the box of `refs` (batch, boxes, 4) that `matches` names. Elsewhere both are 0. Boxes are corners.
    """

    inputs = ("samples", "matches", "anchors", "refs", "means", "stds")

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        samples, matches, anchors, refs, means, stds = inputs
        require_floats(*inputs)
        require_axes("samples", samples, "batch", "anchors")
        require_shape("matches", matches, samples.shape)
        require_shape("anchors", anchors, (*samples.shape, 4))
        require_axes("refs", refs, samples.shape[0], "boxes", 4)
        if not refs.shape[1]:
            raise ShapeError(f"expects refs to hold a box, if only padding, but got shape {refs.shape}.")
        require_shape("means", means, (4,))
        require_shape("stds", stds, (4,))
        return [anchors, anchors]

    def forward(self, xp: Any, *arrays: Array) -> list[Array]:
        samples, matches, anchors, refs, means, stds = arrays
        is_positive = samples > 0.5
        boxes = read(refs, (batch_numbers(xp, refs), xp.where(is_positive, matches, 0).astype(INT64)))
        masks = xp.broadcast_to(is_positive[..., None], anchors.shape)
        return [xp.where(masks, (geometry.offsets_between(xp, anchors, boxes) - means) / stds, 0), masks]


class BoxDecode(Op, name="_contrib_box_decode"):
    """The corners of `anchors` (1, boxes, 4), given in `format`, moved by `data * std` (batch, boxes, 4).

    A positive `clip` is the most that the logarithm of a width or a height may grow.
    """

    inputs = ("data", "anchors")
    std0: float = 1.0
    std1: float = 1.0
    std2: float = 1.0
    std3: float = 1.0
    clip: float = -1.0
    format: BoxFormat = "center"

    def infer(self, data: ArrayType, anchors: ArrayType) -> ArrayType:
        require_floats(data, anchors)
        require_axes("data", data, "batch", "boxes", 4)
        require_shape("anchors", anchors, (1, *data.shape[1:]))
        return data

    def forward(self, xp: Any, data: Array, anchors: Array) -> Array:
        data = geometry.widened(data)
        offsets = data * xp.asarray([self.std0, self.std1, self.std2, self.std3], data.dtype)
        if self.clip > 0:
            offsets[..., 2:] = xp.minimum(offsets[..., 2:], self.clip)
        split = geometry.halves if self.format == "center" else geometry.middles_and_sizes
        return geometry.moved(xp, *split(anchors), offsets)
