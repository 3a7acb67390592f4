"""The convolutional networks. The classifiers are those of Gluon's model zoo, under the same names."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from benchmarks.layers import (
    Activation,
    BatchNorm,
    Convolution,
    Deconvolution,
    Dense,
    Flatten,
    GlobalAverage,
    Layer,
    MaxPool,
    Residual,
)

CLASSES = 1000
COLORS = 3

RELU, RELU6 = Activation("relu"), Activation("relu6")

# Each stage's expansion, channels, blocks and first stride.
MOBILENET_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def normalized(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> list[Layer]:
    return [Convolution(inputs, outputs, kernel, stride, kernel // 2, groups, bias), BatchNorm(outputs)]


def basic_body(inputs: int, outputs: int, stride: int) -> list[Layer]:
    return [*normalized(inputs, outputs, 3, stride), RELU, *normalized(outputs, outputs, 3)]


def bottleneck_body(inputs: int, outputs: int, stride: int) -> list[Layer]:
    """Unlike torchvision's, it strides in the first convolution, and the 1 x 1 convolutions have biases."""
    narrow = outputs // 4
    return [
        *normalized(inputs, narrow, 1, stride, bias=True),
        RELU,
        *normalized(narrow, narrow, 3),
        RELU,
        *normalized(narrow, outputs, 1, bias=True),
    ]


def resnet(body: Callable[[int, int, int], list[Layer]], blocks_by_width: dict[int, int]) -> list[Layer]:
    channels = 64
    layers = [*normalized(COLORS, channels, 7, stride=2), RELU, MaxPool(3, stride=2, padding=1)]
    for stage, (width, blocks) in enumerate(blocks_by_width.items()):
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            shortcut = [] if width == channels else normalized(channels, width, 1, stride)
            layers += [Residual(body(channels, width, stride), shortcut), RELU]
            channels = width
    return [*layers, GlobalAverage(), Flatten(), Dense(channels, CLASSES)]


def inverted_bottleneck(inputs: int, outputs: int, stride: int, expansion: int) -> list[Layer]:
    """Unlike torchvision's, it keeps the first convolution even at an expansion of 1."""
    wide = expansion * inputs
    body = [
        *normalized(inputs, wide, 1),
        RELU6,
        *normalized(wide, wide, 3, stride, groups=wide),
        RELU6,
        *normalized(wide, outputs, 1),
    ]
    return [Residual(body, [])] if stride == 1 and inputs == outputs else body


def mobilenet_v2() -> list[Layer]:
    channels, features = 32, 1280
    layers = [*normalized(COLORS, channels, 3, stride=2), RELU6]
    for expansion, width, blocks, stride in MOBILENET_STAGES:
        for block in range(blocks):
            layers += inverted_bottleneck(channels, width, stride if block == 0 else 1, expansion)
            channels = width
    layers += [*normalized(channels, features, 1), RELU6]
    return [*layers, GlobalAverage(), Convolution(features, CLASSES, 1), Flatten()]


def dcgan_generator(noise: int, widths: Sequence[int]) -> list[Layer]:
    """One pixel of noise becomes 4 x 4, and every later layer doubles the side."""
    layers: list[Layer] = [Deconvolution(noise, widths[0], 4)]
    for inputs, outputs in pairwise([*widths, COLORS]):
        layers += [BatchNorm(inputs), RELU, Deconvolution(inputs, outputs, 4, stride=2, padding=1)]
    return [*layers, Activation("tanh")]


CLASSIFIERS: dict[str, Callable[[], list[Layer]]] = {
    "resnet18_v1": partial(resnet, basic_body, {64: 2, 128: 2, 256: 2, 512: 2}),
    "resnet50_v1": partial(resnet, bottleneck_body, {256: 3, 512: 4, 1024: 6, 2048: 3}),
    "mobilenetv2_1.0": mobilenet_v2,
}
