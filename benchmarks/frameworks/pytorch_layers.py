"""A convolutional network's description as a PyTorch module."""

import os

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks import layers
from benchmarks.frameworks import arrays

DEVICE = "cuda" if os.environ.get("BENCHMARK_DEVICE") == "gpu" else "cpu"


class Residual(nn.Module):
    def __init__(self, layer: layers.Residual) -> None:
        super().__init__()
        self.body = nn.Sequential(*map(module, layer.body))
        self.shortcut = nn.Sequential(*map(module, layer.shortcut))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.body(inputs).add_(self.shortcut(inputs))


def module(layer: layers.Layer) -> nn.Module:
    match layer:
        case layers.Convolution(inputs, outputs, kernel, stride, padding, groups, bias):
            return nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=bias)
        case layers.Deconvolution(inputs, outputs, kernel, stride, padding):
            return nn.ConvTranspose2d(inputs, outputs, kernel, stride, padding, bias=False)
        case layers.BatchNorm(channels):
            return nn.BatchNorm2d(channels)
        case layers.Activation("relu"):
            return nn.ReLU(inplace=True)
        case layers.Activation("relu6"):
            return nn.ReLU6(inplace=True)
        case layers.Activation("tanh"):
            return nn.Tanh()
        case layers.MaxPool(kernel, stride, padding):
            return nn.MaxPool2d(kernel, stride, padding)
        case layers.GlobalAverage():
            return nn.AdaptiveAvgPool2d(1)
        case layers.Flatten():
            return nn.Flatten()
        case layers.Dense(inputs, outputs):
            return nn.Linear(inputs, outputs)
        case layers.Residual():
            return Residual(layer)
    raise NotImplementedError(f"The PyTorch script has no module for {layer}.")


def channels_last_network(description: list[layers.Layer]) -> nn.Module:
    """The network with its starting values."""
    network = nn.Sequential(*map(module, description)).to(memory_format=torch.channels_last)
    # The integers are BatchNorm's counts of batches.
    tensors = [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
    for tensor, values in zip(tensors, arrays.layer_parameters(description), strict=True):
        tensor.copy_(torch.from_numpy(values))
    return network.to(DEVICE)


def channels_last(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).to(DEVICE).to(memory_format=torch.channels_last)
