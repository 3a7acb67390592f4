"""The residual blocks of ResNet v1 and v2.

Each makes `channels` channels and shrinks the image by `stride`. With `downsample`, the shortcut is a 1x1
convolution to that shape. An `in_channels` of 0 is inferred at the first call.
"""

from typing import Any

from gluonlike import nn
from gluonlike.model_zoo.vision.parts import chain, convolution, norm_relu


class BasicBlockV1(nn.HybridBlock):
    """`relu(shortcut(x) + body(x))`, where the body is two 3x3 convolutions."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.body = chain(
            convolution(channels, 3, stride, in_channels=in_channels),
            *norm_relu(),
            convolution(channels, 3, in_channels=channels),
            nn.BatchNorm(),
        )
        self.downsample = _normalized_projection(channels, stride, in_channels) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        residual = self.body(x)
        shortcut = x if self.downsample is None else self.downsample(x)
        return _relu(F, shortcut + residual)


class BottleneckV1(nn.HybridBlock):
    """`relu(body(x) + shortcut(x))`, where the body is 1x1 (strided), 3x3 and 1x1 convolutions."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        narrow = channels // 4
        # MXNet's checkpoints hold biases for the two 1x1 convolutions, although a normalization follows.
        self.body = chain(
            nn.Conv2D(narrow, 1, stride),
            *norm_relu(),
            convolution(narrow, 3, in_channels=narrow),
            *norm_relu(),
            nn.Conv2D(channels, 1),
            nn.BatchNorm(),
        )
        self.downsample = _normalized_projection(channels, stride, in_channels) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        residual = self.body(x)
        shortcut = x if self.downsample is None else self.downsample(x)
        return _relu(F, residual + shortcut)


class BasicBlockV2(nn.HybridBlock):
    """Adds two 3x3 convolutions to the shortcut. Normalization and ReLU come before each."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.bn1 = nn.BatchNorm()
        self.conv1 = convolution(channels, 3, stride, in_channels=in_channels)
        self.bn2 = nn.BatchNorm()
        self.conv2 = convolution(channels, 3, in_channels=channels)
        self.downsample = _projection(channels, stride, in_channels) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        activated = _relu(F, self.bn1(x))
        shortcut = x if self.downsample is None else self.downsample(activated)
        residual = self.conv1(activated)
        residual = self.conv2(_relu(F, self.bn2(residual)))
        return residual + shortcut


class BottleneckV2(nn.HybridBlock):
    """Adds 1x1, 3x3 (strided) and 1x1 convolutions to the shortcut. Normalization and ReLU precede each."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        narrow = channels // 4
        self.bn1 = nn.BatchNorm()
        self.conv1 = convolution(narrow, 1)
        self.bn2 = nn.BatchNorm()
        self.conv2 = convolution(narrow, 3, stride, in_channels=narrow)
        self.bn3 = nn.BatchNorm()
        self.conv3 = convolution(channels, 1)
        self.downsample = _projection(channels, stride, in_channels) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        activated = _relu(F, self.bn1(x))
        shortcut = x if self.downsample is None else self.downsample(activated)
        residual = self.conv1(activated)
        residual = self.conv2(_relu(F, self.bn2(residual)))
        residual = self.conv3(_relu(F, self.bn3(residual)))
        return residual + shortcut


def _projection(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return convolution(channels, 1, stride, in_channels=in_channels)


def _normalized_projection(channels: int, stride: int, in_channels: int) -> nn.HybridSequential:
    return chain(_projection(channels, stride, in_channels), nn.BatchNorm())


def _relu(F: Any, x: Any) -> Any:
    """Not `F.relu`, whose node would get another name."""
    return F.Activation(x, act_type="relu")
