"""The layers of graphs that MXNet quantized. They take the parameters as MXNet's files hold them."""

import math
from collections.abc import Mapping
from typing import Any

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, INT8, UINT8, Array, ArrayType, DType, Shape
from gluonlike.ops.checks import require_shape
from gluonlike.ops.math.matrix import FullyConnected
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.layouts import Layout
from gluonlike.ops.nn.normalization import BatchNorm
from gluonlike.ops.primitives import view
from gluonlike.ops.quantized.layers import Int8Convolution, Int8Dense
from gluonlike.ops.quantized.primitives import SMALLEST_SCALE, UINT8_MAX, Encode, RowScale, require_dtype

STORED_STEPS = 127
"""The code that stands for the end of the range, in parameters that MXNet stored in int8."""
_WEIGHT_STEPS = 127.5
"""The same, where MXNet rounds float weights as it runs."""
_MOST_COLORS = 4
_NORMALIZATION = BatchNorm.inputs[1:]


class PrepareWeights(Op, name="_prepare_int8_weights", in_mxnet=False):
    """The weight, scale and bias of an `Int8Layer`, from the parameters of an `ImportedLayer`."""

    inputs = ("*parameters",)
    names: tuple[str, ...]
    data_scale: float
    eps: float = 0.0
    fix_gamma: bool = False

    def output_names(self) -> tuple[str, ...]:
        return "weight", "scale", "bias"

    def infer(self, weight: ArrayType, *others: ArrayType) -> list[ArrayType]:
        return [ArrayType(weight.shape, INT8), *[ArrayType(weight.shape[:1])] * 2]

    def forward(self, xp: Any, *arrays: Array) -> list[Array]:
        given = dict(zip(self.names, arrays, strict=True))

        def step(name: str) -> Array:
            return xp.maximum(abs(given[f"{name}_min"]), abs(given[f"{name}_max"])) / STORED_STEPS

        weight = given["weight"]
        zeros = xp.zeros(len(weight), xp.float64)
        bias = zeros + given.get("bias", zeros) * (step("bias") if "bias_max" in given else 1)
        weight, scale = (weight, zeros + step("weight")) if "weight_max" in given else _rounded(xp, weight)
        if "gamma" in given:
            # Each filter has a scale of its own, so folding leaves its codes as they are.
            gamma, beta, mean, variance = (given[name].astype(xp.float64) for name in _NORMALIZATION)
            factor = (1 if self.fix_gamma else gamma) / xp.sqrt(variance + self.eps)
            scale, bias = scale * factor, (bias - mean) * factor + beta
        return [weight, scale * self.data_scale, bias]


def _rounded(xp: Any, weight: Array) -> tuple[Array, Array]:
    """The codes of float weights, and each filter's scale."""
    rows = weight.reshape(len(weight), -1)
    scale = xp.maximum(abs(rows).max(1) / _WEIGHT_STEPS, SMALLEST_SCALE)
    steps = xp.minimum(xp.rint(rows / scale[:, None]), STORED_STEPS)
    return xp.where(xp.isnan(steps), 0, steps).astype(INT8), scale.astype(xp.float64)


class BatchInt8Convolution(Int8Convolution, name="_batch_int8_convolution", in_mxnet=False):
    """Quantizes float32 data at one scale for the whole batch, as MXNet does. That fits in an epilogue."""

    def expand(self, data: Operand, weight: Operand, scale: Operand, bias: Operand) -> Any:
        if data.dtype == UINT8:
            return super().expand(data, weight, scale, bias)
        # Any order of the values will do. Pictures come in the user's layout, and features channels-last.
        is_picture = data.shape[layouts.channel_axis(self.layout)] <= _MOST_COLORS
        values = data if is_picture else layouts.to_channels_last(data, self.layout)
        count = math.prod(values.shape[:2])
        lines = RowScale(UINT8_MAX - self.zero_point)(view(values, (count, math.prod(values.shape[2:]))))
        step = view(RowScale(1)(view(lines, (1, count))), (1,))
        return super().expand(Encode(1.0, self.zero_point)(data / step), weight, scale * step, bias)


class ImportedLayer(Op):
    """A float layer's result for uint8 `data` that stands for `(data - zero_point) * scale`, summed in int8.

    float32 data is quantized first, as in `int8_dense`. With `int8_weights`, the weight and the bias are int8
    and are followed by the ends of their ranges.
    """

    no_bias: bool = False
    int8_weights: bool = False
    scale: float = 1.0
    zero_point: int = 0

    @property
    def original(self) -> Op:
        """The float layer."""
        raise NotImplementedError

    @property
    def prepared(self) -> Op:
        """The layer that takes the data and the results of `preparation`."""
        raise NotImplementedError

    @property
    def preparation(self) -> PrepareWeights:
        """The part of the work that depends on the parameters alone."""
        return PrepareWeights(self.input_names()[1:], self.scale)

    def input_names(self) -> tuple[str, ...]:
        weights = ("weight",) if self.no_bias else ("weight", "bias")
        ranges = (f"{name}_{end}" for name in weights for end in ("min", "max") if self.int8_weights)
        return "data", *weights, *ranges

    def parameter_shapes(self, data: ArrayType, *parameters: ArrayType | None) -> Mapping[str, Shape]:
        shapes = self.original.parameter_shapes(data)
        return {
            name: shapes.get(name, shapes["bias"] if name in _NORMALIZATION else (1,))
            for name in self.input_names()[1:]
        }

    def parameter_dtype(self, data: ArrayType) -> DType:
        return FLOAT32

    def infer(self, data: ArrayType, *parameters: ArrayType) -> Any:
        shapes = self.parameter_shapes(data)
        for name, given in zip(self.input_names()[1:], parameters, strict=True):
            require_dtype(name, given, INT8 if self.int8_weights and name in ("weight", "bias") else FLOAT32)
            require_shape(name, given, shapes[name])
        return self.prepared.infer(data, *self.preparation.infer(*parameters))

    def expand(self, data: Operand, *parameters: Operand) -> Any:
        return self.prepared(data, *self.preparation(*parameters))

    def _as(self, kind: type[Op]) -> Op:
        return kind(**{name: value for name, value in self.attributes.items() if name in kind.fields})


class ImportedDense(ImportedLayer, name="_imported_int8_dense"):
    """`FullyConnected` in int8, for uint8 `data` that stands for `(data - zero_point) * scale`."""

    inputs = ("*data",)
    num_hidden: int = REQUIRED
    flatten: bool = True

    @property
    def original(self) -> Op:
        return self._as(FullyConnected)

    @property
    def prepared(self) -> Op:
        return self._as(Int8Dense)


class ImportedConvolution(ImportedLayer, name="_imported_int8_convolution"):
    """`Convolution` in int8, for uint8 `data` that stands for `(data - zero_point) * scale`."""

    inputs = ("*data",)
    kernel: Shape = REQUIRED
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int = REQUIRED
    num_group: int = 1
    layout: Layout | None = None

    @property
    def original(self) -> Op:
        return self._as(Convolution)

    @property
    def prepared(self) -> Op:
        return self._as(BatchInt8Convolution)


class ImportedConvolutionBatchNorm(ImportedConvolution, name="_imported_int8_convolution_batch_norm"):
    """`_imported_int8_convolution`, with a `BatchNorm` by the moving statistics folded in."""

    auxiliary = BatchNorm.auxiliary
    eps: float = 1e-3
    fix_gamma: bool = True

    @property
    def preparation(self) -> PrepareWeights:
        return PrepareWeights(self.input_names()[1:], self.scale, self.eps, self.fix_gamma)

    def input_names(self) -> tuple[str, ...]:
        return *super().input_names(), *_NORMALIZATION
