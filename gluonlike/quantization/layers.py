"""The quantizable layers: convolutions and dense layers with known weights."""

import math
from typing import NamedTuple

import numpy as np

from gluonlike.core.graph import Node
from gluonlike.core.types import FLOAT32, Array
from gluonlike.ops.math.matrix import FullyConnected
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.quantized.primitives import LONGEST_SUM
from gluonlike.quantization.model import Model


class Layer(NamedTuple):
    """A convolution or a dense layer whose float32 weights are known."""

    op: Convolution | FullyConnected
    weight: Array
    bias: Array

    @classmethod
    def at(cls, node: Node, model: Model) -> "Layer | None":
        if not isinstance(node.op, Convolution | FullyConnected):
            return None
        weight, *bias = arrays = [model.constant(value) for value in node.inputs[1:]]
        if weight is None or any(array is None or array.dtype != FLOAT32 for array in arrays):
            return None
        return cls(node.op, weight, bias[0] if bias else np.zeros(len(weight), FLOAT32))

    @property
    def fits_32_bits(self) -> bool:
        return 0 < math.prod(self.weight.shape[1:]) <= LONGEST_SUM

    def input_means(self, data: Array) -> Array:
        """The mean of each input channel or feature over a batch."""
        if isinstance(self.op, FullyConnected):
            return data.reshape(-1, self.weight.shape[1]).mean(0, np.float64)
        channels = layouts.channel_axis(self.op.layout)
        return data.mean(tuple(axis for axis in range(data.ndim) if axis != channels), np.float64)

    def mean_output(self, weight: Array, input_means: Array) -> Array:
        """What other weights give on average, away from any padding."""
        if isinstance(self.op, FullyConnected):
            return weight @ input_means
        groups, channels = self.op.num_group, layouts.channel_axis(self.op.layout)
        per_channel = np.moveaxis(weight, channels, 1).reshape(
            groups, len(weight) // groups, weight.shape[channels], -1
        )
        return np.einsum("gfct,gc->gf", per_channel, input_means.reshape(groups, -1)).ravel()
