"""The layers of a quantized graph. They name no device and no instruction set.

Those with weights give float32, and the compiler fuses whatever follows, up to the next `Encode`, into the
epilogue of their GEMM. They have no gradient.
"""

import math
from collections.abc import Mapping
from typing import Any

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, INT8, UINT8, ArrayType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.math.matrix import FullyConnected
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution, sliding_of
from gluonlike.ops.nn.layouts import Layout
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.nn.rnn.layer import RNNLayer
from gluonlike.ops.nn.rnn.stack import RecurrentStack
from gluonlike.ops.primitives import view
from gluonlike.ops.quantized.primitives import (
    UINT8_MAX,
    ConvolveInt8,
    Decode,
    Encode,
    MaxPoolInt8,
    RowScale,
    check_zero_point,
    require_dtype,
)
from gluonlike.ops.tensor.shape import move_axis

SIGNED = 128
"""The zero point of a range that is symmetric."""


class Int8Layer(Op):
    """A layer with int8 weights, and a scale and a bias for each output channel."""

    inputs = ("data", "weight", "scale", "bias")

    def _check(self, original: Op, zero_point: int, *inputs: ArrayType) -> Any:
        """The type of the result, which is that of the float operator."""
        data, weight, scale, bias = inputs
        require_dtype("data", data, UINT8, FLOAT32)
        for name, given, dtype in (
            ("weight", weight, INT8),
            ("scale", scale, FLOAT32),
            ("bias", bias, FLOAT32),
        ):
            require_dtype(name, given, dtype)
        check_zero_point(zero_point)
        if data.dtype == FLOAT32 and zero_point not in (0, SIGNED):
            raise ArgumentError(
                f"expects a zero_point of 0 or {SIGNED} for float data, but got {zero_point}."
            )
        require_shape("scale", scale, bias.shape)
        return original.infer(ArrayType(data.shape), ArrayType(weight.shape), bias)


class Int8Convolution(Int8Layer, name="_contrib_int8_convolution"):
    """`scale * Convolution(data - zero_point, weight) + bias` for uint8 `data` and int8 `weight`.

    float32 data is quantized first, each sample at its own scale: see `int8_dense`.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int = REQUIRED
    num_group: int = 1
    layout: Layout | None = None
    zero_point: int = 0

    @property
    def _original(self) -> Convolution:
        return Convolution(**{name: value for name, value in self.attributes.items() if name != "zero_point"})

    def infer(self, *inputs: ArrayType) -> Any:
        return self._check(self._original, self.zero_point, *inputs)

    def expand(self, data: Operand, weight: Operand, scale: Operand, bias: Operand) -> Any:
        product = ConvolveInt8(*sliding_of(self._original).geometry, self.zero_point)
        filters = move_axis(weight, layouts.channel_axis(self.layout), 1)
        result = _affine(product, layouts.to_channels_last(data, self.layout), filters, scale, bias)
        return layouts.from_channels_last(result, self.layout)


class Int8Dense(Int8Layer, name="_contrib_int8_dense"):
    """`scale * ((data - zero_point) @ weight.T) + bias` for uint8 `data` and int8 `weight`.

    float32 data is quantized first, each row at the scale that fits its largest magnitude. A `zero_point`
    of 0 then states that no value is negative, and 128 that some may be.
    """

    num_hidden: int
    flatten: bool = True
    zero_point: int = 0

    def infer(self, *inputs: ArrayType) -> Any:
        return self._check(FullyConnected(self.num_hidden, flatten=self.flatten), self.zero_point, *inputs)

    def expand(self, data: Operand, weight: Operand, scale: Operand, bias: Operand) -> Any:
        batch = data.shape[:1] if self.flatten else data.shape[:-1]
        rows = view(data, (math.prod(batch), weight.shape[1]))
        result = _affine(ConvolveInt8((), (), (), 1, self.zero_point), rows, weight, scale, bias)
        return view(result, (*batch, self.num_hidden))


def _affine(product: ConvolveInt8, data: Operand, weight: Operand, scale: Operand, bias: Operand) -> Any:
    if data.dtype == UINT8:
        return product(data, weight) * scale + bias
    samples = view(data, (data.shape[0], math.prod(data.shape[1:])))
    steps = RowScale(UINT8_MAX - product.zero_point)(samples)
    quantized = view(Encode(1.0, product.zero_point)(samples / steps), data.shape)
    return product(quantized, weight) * view(steps, (data.shape[0], *[1] * (data.ndim - 1))) * scale + bias


class Int8Pooling(Pooling, name="_contrib_int8_pooling"):
    """Maximum or average `Pooling` of uint8 values, with a result of the same scale and `zero_point`."""

    zero_point: int = 0

    def infer(self, data: ArrayType) -> ArrayType:
        require_dtype("data", data, UINT8)
        check_zero_point(self.zero_point)
        if self.pool_type not in ("max", "avg"):
            raise ArgumentError(f"expects pool_type to be 'max' or 'avg', but got {self.pool_type!r}.")
        return ArrayType(super().infer(ArrayType(data.shape)).shape, UINT8)

    def expand(self, data: Operand) -> Any:
        if self.pool_type == "avg":
            return Encode(1.0, self.zero_point)(super().expand(Decode(1.0, self.zero_point)(data)))
        windows = self._windows(data.type)
        pooled = MaxPoolInt8(*windows.geometry, windows.space)(layouts.to_channels_last(data, self.layout))
        return layouts.from_channels_last(pooled, self.layout)


class Int8Recurrent(RecurrentStack, name="_contrib_int8_rnn"):
    """`RNN` with each weight as an input of its own, in int8, and after them all their rows' scales.

    Data and states are float32, and are quantized row by row for each GEMM.
    """

    inputs = ("*data",)

    def _scale_names(self) -> dict[str, str]:
        matrices = (name for name in self.weight_shapes(0) if name.endswith("weight"))
        return {name: name.removesuffix("weight") + "scale" for name in matrices}

    def input_names(self) -> tuple[str, ...]:
        return *super().input_names(), *self._scale_names().values()

    def infer(self, data: ArrayType, *others: ArrayType) -> list[ArrayType]:
        given = dict(zip(self.input_names()[1:], others, strict=True))
        require_dtype("data", data, FLOAT32)
        for weight, scale in self._scale_names().items():
            require_dtype(weight, given[weight], INT8)
            require_shape(scale, given.pop(scale), given[weight].shape[:1])
            given[weight] = ArrayType(given[weight].shape)
        return RecurrentStack(**self.attributes).infer(data, *given.values())

    def run_layer(
        self, rnn_layer: RNNLayer, given: Mapping[str, Operand], weights: Mapping[str, Operand]
    ) -> Any:
        def affine(rows: Operand, name: str) -> Any:
            weight, scale = weights[f"{name}_weight"], weights[f"{name}_scale"]
            bias = weights[f"{name}_bias"] if name != "h2r" else scale * 0
            return Int8Dense(weight.shape[0], zero_point=SIGNED)(rows, weight, scale, bias)

        return rnn_layer.unrolled(given, affine)
