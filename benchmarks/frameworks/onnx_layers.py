"""A convolutional network's description as ONNX nodes."""

from itertools import islice
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from benchmarks import layers
from benchmarks.frameworks import arrays


class Graph:
    """The network's nodes in order, and the constants that they name."""

    def __init__(self, description: list[layers.Layer]) -> None:
        parameters = {
            f"parameter{position}": values
            for position, values in enumerate(arrays.layer_parameters(description))
        }
        self.unused_parameters = iter(parameters)
        self.constants = parameters | {"zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
        self.nodes: list[NodeProto] = []
        self.chain(description, "images")

    def chain(self, description: list[layers.Layer], source: str) -> str:
        for layer in description:
            source = self.layer(layer, source)
        return source

    def layer(self, layer: layers.Layer, source: str) -> str:
        match layer:
            case layers.Convolution():
                weights = self.parameters(2 if layer.bias else 1)
                return self.node("Conv", source, *weights, group=layer.groups, **window(layer))
            case layers.BatchNorm():
                return self.node("BatchNormalization", source, *self.parameters(4))
            case layers.Activation("relu"):
                return self.node("Relu", source)
            case layers.Activation("relu6"):
                return self.node("Clip", source, "zero", "six")
            case layers.MaxPool():
                return self.node("MaxPool", source, **window(layer))
            case layers.GlobalAverage():
                return self.node("GlobalAveragePool", source)
            case layers.Flatten():
                return self.node("Flatten", source)
            case layers.Dense():
                return self.node("Gemm", source, *self.parameters(2), transB=1)
            case layers.Residual(body, shortcut):
                return self.node("Add", self.chain(body, source), self.chain(shortcut, source))
        raise NotImplementedError(f"The ONNX Runtime script has no node for {layer}.")

    def parameters(self, count: int) -> list[str]:
        return list(islice(self.unused_parameters, count))

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"values{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def window(layer: layers.Convolution | layers.MaxPool) -> dict[str, list[int]]:
    return {"kernel_shape": [layer.kernel] * 2, "strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
