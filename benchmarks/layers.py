"""The layers of a convolutional network, described without any framework."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Convolution:
    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    padding: int = 0
    groups: int = 1
    bias: bool = False

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return self.outputs, self.inputs // self.groups, self.kernel, self.kernel


@dataclass(frozen=True)
class Deconvolution:
    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    padding: int = 0

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return self.inputs, self.outputs, self.kernel, self.kernel


@dataclass(frozen=True)
class BatchNorm:
    channels: int


@dataclass(frozen=True)
class Activation:
    kind: Literal["relu", "relu6", "tanh"]


@dataclass(frozen=True)
class MaxPool:
    kernel: int
    stride: int
    padding: int


@dataclass(frozen=True)
class GlobalAverage:
    """Leaves an image of one pixel."""


@dataclass(frozen=True)
class Flatten:
    """Leaves one row for each image."""


@dataclass(frozen=True)
class Dense:
    inputs: int
    outputs: int


@dataclass(frozen=True)
class Residual:
    """The sum of two paths. The shortcut is the identity if it is empty."""

    body: list["Layer"]
    shortcut: list["Layer"]


Layer = (
    Convolution
    | Deconvolution
    | BatchNorm
    | Activation
    | MaxPool
    | GlobalAverage
    | Flatten
    | Dense
    | Residual
)


def leaves(layers: list[Layer]) -> Iterator[Layer]:
    """The layers in the order of their parameters, with each residual opened up."""
    for layer in layers:
        if isinstance(layer, Residual):
            yield from leaves(layer.body + layer.shortcut)
        else:
            yield layer
