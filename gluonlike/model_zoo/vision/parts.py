"""Pieces that the model families share.

A layer is named and numbered when it is made, in the name scope that is open then. The order in which
these modules make their layers is therefore part of the checkpoint format.
"""

from typing import Any

from gluonlike import nn


class Classifier(nn.HybridBlock):
    """`output(features(x))`: images (batch, channels, height, width) give scores (batch, classes)."""

    features: nn.HybridSequential
    output: nn.HybridBlock

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def chain(*blocks: nn.Block) -> nn.HybridSequential:
    """Blocks in a row, in a container that adds nothing to their names."""
    container = nn.HybridSequential(prefix="")
    container.add(*blocks)
    return container


def branches(*blocks: nn.Block) -> nn.HybridConcurrent:
    """Blocks side by side with their channels joined, in a container that adds nothing to their names."""
    container = nn.HybridConcurrent(axis=1, prefix="")
    container.add(*blocks)
    return container


def convolution(
    channels: int, kernel_size: int, stride: int = 1, dilation: int = 1, **options: Any
) -> nn.Conv2D:
    """A convolution without bias, padded so that only its stride shrinks the image."""
    padding = dilation * (kernel_size // 2)
    return nn.Conv2D(channels, kernel_size, stride, padding, dilation, use_bias=False, **options)


def relu() -> nn.Activation:
    return nn.Activation("relu")


def norm_relu() -> list[nn.Block]:
    return [nn.BatchNorm(), relu()]


def stem(channels: int) -> list[nn.Block]:
    """The first layers of ResNet and DenseNet, which shrink each side of the image to a quarter."""
    return [convolution(channels, 7, stride=2), *norm_relu(), nn.MaxPool2D(3, strides=2, padding=1)]
