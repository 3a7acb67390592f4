"""Operators that resample images of shape (batch, channels, height, width) to another size."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Deconvolution
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.nn.scaling import AverageWindows, Interpolate, RepeatPixels
from gluonlike.ops.primitives import Join


class UpSampling(Op, name="UpSampling"):
    """Images `scale` times as high and as wide.

    - "nearest" repeats each pixel. Further inputs are enlarged to the size of the first result, and then
      joined along the channels or added, as `multi_input_mode` says.
    - "bilinear" is a `Deconvolution` of each of the `num_filter` channels on its own, with `weight` of shape
      (num_filter, 1, k, k) for `k = 2 * scale - scale % 2`. The initializer `Bilinear` makes it interpolate.
    """

    inputs = ("data", "weight", "*others")
    scale: int
    num_filter: int = 0
    sample_type: Literal["bilinear", "nearest"] = REQUIRED
    multi_input_mode: Literal["concat", "sum"] = "concat"
    num_args: int = REQUIRED
    workspace: int = 512

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:2] if self.sample_type == "bilinear" else ("*data",)

    def parameter_shapes(self, data: ArrayType, *others: ArrayType | None) -> Mapping[str, Shape]:
        return self._deconvolution(data).parameter_shapes(data) if self.sample_type == "bilinear" else {}

    def infer(self, data: ArrayType, *others: ArrayType) -> Any:
        if self.scale < 1:
            raise ArgumentError(f"expects a scale of 1 or more, but got {self.scale}.")
        if self.sample_type == "bilinear":
            return self._deconvolution(data).infer(data, *others)
        if self.num_args != 1 + len(others):
            raise ArgumentError(f"got num_args={self.num_args} and {1 + len(others)} inputs.")
        for image in data, *others:
            _require_pixels(image)
        if self.multi_input_mode == "sum" and any(other.shape[:2] != data.shape[:2] for other in others):
            shapes = " and ".join(str(image.shape) for image in (data, *others))
            raise ShapeError(f"can only add images of one batch size and channel count, but got {shapes}.")
        return super().infer(data, *others)

    def expand(self, data: Operand, *others: Operand) -> Any:
        if self.sample_type == "bilinear":
            return self._deconvolution(data.type)(data, *others)
        space = data.shape[2] * self.scale, data.shape[3] * self.scale
        first, *rest = (_repeat_pixels(image, space) for image in (data, *others))
        return sum(rest, first) if self.multi_input_mode == "sum" or not rest else Join(1)(first, *rest)

    def _deconvolution(self, data: ArrayType) -> Deconvolution:
        _require_pixels(data)
        if self.num_filter not in (0, channels := data.shape[1]):
            raise ShapeError(f"expects num_filter={self.num_filter} channels, but got shape {data.shape}.")
        width, pad = 2 * self.scale - self.scale % 2, self.scale // 2
        return Deconvolution(
            (width, width), (self.scale, self.scale), pad=(pad, pad), num_filter=channels, num_group=channels
        )


class BilinearResize(Op, name="_contrib_BilinearResize2D"):
    """Images interpolated linearly along both axes. With `align_corners`, the corner pixels stay as they are.

    `mode` chooses the new size `m` of an axis of size `n`:

    - "size": `int(n * scale)` if the axis has a scale, and otherwise `height` or `width`.
    - "odd_scale": `int(n * scale)` for even `n`, and `int((n - 1) * scale) + 1` for odd `n`.
    - "like": that of the input `like`.
    - "to_even_down", "to_even_up", "to_odd_down", "to_odd_up": the nearest such number, perhaps `n` itself.
    """

    inputs = ("data", "like")
    height: int = 1
    width: int = 1
    scale_height: float | None = None
    scale_width: float | None = None
    mode: Literal["like", "odd_scale", "size", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"] = (
        "size"
    )
    align_corners: bool = True

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.mode == "like" else self.inputs[:1]

    def infer(self, data: ArrayType, *like: ArrayType) -> ArrayType:
        require_float(data)
        for image in data, *like:
            _require_pixels(image)
        if least(*(space := self._space(data, *like))) < 1:
            raise ShapeError(f"cannot resize images of shape {data.shape} to size {space}.")
        return data.with_shape(*data.shape[:2], *space)

    def expand(self, data: Operand, *like: Operand) -> Any:
        space = self._space(data.type, *(other.type for other in like))
        resize = Interpolate(space, False, self.align_corners)
        return cast(resize(cast(data, accumulating(data.type.dtype))), data.type.dtype)

    def _space(self, data: ArrayType, *like: ArrayType) -> Shape:
        if like:
            return like[0].shape[2:]
        height, width = data.shape[2:]
        return self._size(height, self.height, self.scale_height), self._size(
            width, self.width, self.scale_width
        )

    def _size(self, given: int, stated: int, scale: float | None) -> int:
        if self.mode.startswith("to_"):
            _, parity, direction = self.mode.split("_")
            is_right = given % 2 == (parity == "odd")
            return given if is_right else given + (1 if direction == "up" else -1)
        if scale is None:
            if self.mode == "odd_scale":
                raise ArgumentError("needs scale_height and scale_width in mode 'odd_scale'.")
            return stated
        kept = given % 2 if self.mode == "odd_scale" else 0
        # MXNet multiplies in float32, which decides the size when the product is nearly whole.
        return int(np.float32(given - kept) * np.float32(scale)) + kept


class AdaptiveAvgPooling(Op, name="_contrib_AdaptiveAvgPooling2D"):
    """Images averaged to `output_size`: (height, width), one number for both, or by default 1.

    In going from `n` pixels to `m`, pixel `i` is the mean of those from `floor(i * n / m)` up to but not
    including `ceil((i + 1) * n / m)`.
    """

    compiles_alone = True
    output_size: Shape = ()

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        _require_pixels(data)
        return data.with_shape(*data.shape[:2], *self._space)

    def expand(self, data: Operand) -> Any:
        if self._space == (1, 1):
            return Pooling(pool_type="avg", global_pool=True)(data)
        (height, width), (rows, columns) = data.shape[2:], self._space
        if height % rows == width % columns == 0:
            window = height // rows, width // columns
            return Pooling(window, "avg", stride=window)(data)
        average = AverageWindows(self._space, False)
        return cast(average(cast(data, accumulating(data.type.dtype))), data.type.dtype)

    @property
    def _space(self) -> Shape:
        sizes = self.output_size * 2 if len(self.output_size) == 1 else self.output_size
        return layouts.per_axis("output_size", sizes, 2, least=1)


def _require_pixels(data: ArrayType) -> None:
    layouts.require_image(data, 2)
    if 0 in data.shape[2:]:
        raise ShapeError(f"expects images of at least one pixel, but got shape {data.shape}.")


def _repeat_pixels(data: Operand, space: tuple[int, int]) -> Any:
    if space[0] % data.shape[2] or space[1] % data.shape[3]:
        raise ShapeError(f"cannot enlarge shape {data.shape} to size {space} by whole factors.")
    return RepeatPixels(space, False)(data)
