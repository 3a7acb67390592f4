"""SSD's anchors."""

from typing import Any

import numpy as np

from gluonlike.core import dispatch
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, DType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.detection.geometry import corners_of, require_count, require_positive


class MultiBoxPrior(Op, name="_contrib_MultiBoxPrior"):
    """The corners of anchors around each pixel of `data`, in fractions of the image: (1, anchors, 4).

    A pixel has every size at the first ratio of width to height, then the first size at the other ratios.
    Its middle is `(position + offsets) * steps`, in the order y, x. By default the pixels span the image.
    """

    sizes: tuple[float, ...] = (1.0,)
    ratios: tuple[float, ...] = (1.0,)
    clip: bool = False
    steps: tuple[float, ...] = (-1.0, -1.0)
    offsets: tuple[float, ...] = (0.5, 0.5)

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        if data.ndim < 4 or not all(data.shape[2:4]):
            raise ShapeError(f"expects images of at least one pixel in layout NCHW, but got {data.shape}.")
        require_positive("sizes", self.sizes)
        require_positive("ratios", self.ratios)
        require_count("steps", self.steps, 2)
        require_count("offsets", self.offsets, 2)
        if (self.steps[0] > 0) != (self.steps[1] > 0):
            raise ArgumentError(f"expects both steps to be positive or neither, but got {self.steps}.")
        return self._anchors(data).infer()

    def expand(self, data: Operand) -> Any:
        return dispatch.create_like(self._anchors(data.type), data)

    def _anchors(self, data: ArrayType) -> "AnchorGrid":
        height, width = data.shape[2:4]
        steps = self.steps if self.steps[0] > 0 else (1 / height, 1 / width)
        return AnchorGrid(height, width, self.sizes, self.ratios, self.clip, steps, self.offsets, data.dtype)


class AnchorGrid(Op, name="_anchor_grid", in_mxnet=False):
    """`MultiBoxPrior` without an input, so that a plan holds it as a constant."""

    inputs = ()
    height: int
    width: int
    sizes: tuple[float, ...]
    ratios: tuple[float, ...]
    clip: bool
    steps: tuple[float, ...]
    offsets: tuple[float, ...]
    dtype: DType

    def infer(self) -> ArrayType:
        per_pixel = len(self.sizes) + len(self.ratios) - 1
        return ArrayType((1, self.height * self.width * per_pixel, 4), self.dtype)

    def forward(self, xp: Any) -> Array:
        pairs = [(size, self.ratios[0]) for size in self.sizes]
        pairs += [(self.sizes[0], ratio) for ratio in self.ratios[1:]]
        sizes = [(size * ratio**0.5 * self.height / self.width, size / ratio**0.5) for size, ratio in pairs]
        pixels = np.indices((self.height, self.width)).reshape(2, -1).T
        middles = ((pixels + self.offsets) * self.steps)[:, None, ::-1]
        corners = corners_of(np, middles, np.array(sizes))
        return xp.asarray(corners.clip(0, 1) if self.clip else corners, self.dtype)
