"""The residual blocks of ResNet v1b.

Each makes `planes * expansion` channels and shrinks the image by `strides`. `downsample` is a block that
brings the shortcut to that shape. `last_gamma` starts the last normalization's scale at zero, so that a
new block passes on only its shortcut.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from gluonlike import nn
from gluonlike.model_zoo.vision.parts import convolution, relu

NormLayer: TypeAlias = Callable[..., nn.HybridBlock]


def normalization(
    channels: int, layer: NormLayer | None, options: Mapping[str, Any] | None, zero_scale: bool = False
) -> nn.HybridBlock:
    """A `layer`, by default `BatchNorm`, made with `options`."""
    overrides = {"gamma_initializer": "zeros"} if zero_scale else {}
    return (layer or nn.BatchNorm)(in_channels=channels, **{**(options or {}), **overrides})


class BasicBlockV1b(nn.HybridBlock):
    """Two 3x3 convolutions, dilated by `dilation` and by `previous_dilation`, added to the shortcut."""

    expansion = 1

    def __init__(
        self,
        planes: int,
        strides: int = 1,
        dilation: int = 1,
        downsample: nn.Block | None = None,
        previous_dilation: int = 1,
        norm_layer: NormLayer | None = None,
        norm_kwargs: Mapping[str, Any] | None = None,
        last_gamma: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conv1 = convolution(planes, 3, strides, dilation)
        self.bn1 = normalization(planes, norm_layer, norm_kwargs)
        self.relu1 = relu()
        self.conv2 = convolution(planes, 3, dilation=previous_dilation)
        self.bn2 = normalization(planes, norm_layer, norm_kwargs, zero_scale=last_gamma)
        self.relu2 = relu()
        self.downsample = downsample
        self.strides = strides

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        residual = self.relu1(self.bn1(self.conv1(x)))
        residual = self.bn2(self.conv2(residual))
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.relu2(residual + shortcut)


class BottleneckV1b(nn.HybridBlock):
    """1x1, 3x3 (strided and dilated) and 1x1 convolutions, added to the shortcut.

    `previous_dilation` is for a second 3x3 convolution, which this block does not have.
    """

    expansion = 4

    def __init__(
        self,
        planes: int,
        strides: int = 1,
        dilation: int = 1,
        downsample: nn.Block | None = None,
        previous_dilation: int = 1,
        norm_layer: NormLayer | None = None,
        norm_kwargs: Mapping[str, Any] | None = None,
        last_gamma: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conv1 = convolution(planes, 1)
        self.bn1 = normalization(planes, norm_layer, norm_kwargs)
        self.relu1 = relu()
        self.conv2 = convolution(planes, 3, strides, dilation)
        self.bn2 = normalization(planes, norm_layer, norm_kwargs)
        self.relu2 = relu()
        self.conv3 = convolution(planes * self.expansion, 1)
        self.bn3 = normalization(planes * self.expansion, norm_layer, norm_kwargs, zero_scale=last_gamma)
        self.relu3 = relu()
        self.downsample = downsample
        self.dilation, self.strides = dilation, strides

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        residual = self.relu1(self.bn1(self.conv1(x)))
        residual = self.relu2(self.bn2(self.conv2(residual)))
        residual = self.bn3(self.conv3(residual))
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.relu3(residual + shortcut)
