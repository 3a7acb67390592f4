"""MobileNet (Howard and others, 2017) and MobileNet v2 (Sandler and others, 2018)."""

from typing import Any

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.model_zoo.vision.arguments import CPU
from gluonlike.model_zoo.vision.parts import Classifier, chain, convolution, norm_relu
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath

_V1_STAGES = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
"""Channels, number of separable convolutions, and the stride of the first."""

_V2_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]
"""Expansion, channels, number of bottlenecks, and the stride of the first."""


class MobileNet(Classifier):
    """Thirteen depthwise separable convolutions, with all channel counts scaled by `multiplier`."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        channels = int(32 * multiplier)
        with self.name_scope():
            self.features = chain(convolution(channels, 3, stride=2), *norm_relu())
            for full_channels, depth, first_stride in _V1_STAGES:
                for stride in _strides(first_stride, depth):
                    self.features.add(convolution(channels, 3, stride, groups=channels), *norm_relu())
                    channels = int(full_channels * multiplier)
                    self.features.add(convolution(channels, 1), *norm_relu())
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class RELU6(nn.HybridBlock):
    """`min(max(x, 0), 6)`."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


class LinearBottleneck(nn.HybridBlock):
    """Expands `t` times, filters each channel, and projects to `channels` without an activation.

    The input is added to the result if the two have the same shape.
    """

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = stride == 1 and in_channels == channels
        expanded = t * in_channels
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(convolution(expanded, 1), nn.BatchNorm(), RELU6())
            self.out.add(convolution(expanded, 3, stride, groups=expanded), nn.BatchNorm(), RELU6())
            self.out.add(convolution(channels, 1), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNetV2(Classifier):
    """Seventeen linear bottlenecks, scaled by `multiplier`. There are never fewer than 1280 features."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            self.output = self._new_output(classes)
        with self.features.name_scope():
            channels = int(32 * multiplier)
            self.features.add(convolution(channels, 3, stride=2), nn.BatchNorm(), RELU6())
            for expansion, full_channels, depth, first_stride in _V2_STAGES:
                for stride in _strides(first_stride, depth):
                    in_channels, channels = channels, int(full_channels * multiplier)
                    self.features.add(LinearBottleneck(in_channels, channels, expansion, stride))
            channels = int(1280 * max(multiplier, 1))
            self.features.add(convolution(channels, 1), nn.BatchNorm(), RELU6(), nn.GlobalAvgPool2D())

    def _new_output(self, classes: int) -> nn.HybridBlock:
        head = nn.HybridSequential(prefix="output_")
        with head.name_scope():
            head.add(convolution(classes, 1, prefix="pred_"), nn.Flatten())
        return head


def _strides(first: int, depth: int) -> list[int]:
    return [first] + [1] * (depth - 1)


def get_mobilenet(
    multiplier: float,
    pretrained: bool = False,
    ctx: Context = CPU,
    root: StrPath | None = None,
    **kwargs: Any,
) -> MobileNet:
    """A `MobileNet` of any width, made with `kwargs`."""
    return with_weights(
        MobileNet(multiplier, **kwargs), f"mobilenet{float(multiplier)}", pretrained, ctx, root
    )


def get_mobilenet_v2(
    multiplier: float,
    pretrained: bool = False,
    ctx: Context = CPU,
    root: StrPath | None = None,
    **kwargs: Any,
) -> MobileNetV2:
    """A `MobileNetV2` of any width, made with `kwargs`."""
    net = MobileNetV2(multiplier, **kwargs)
    return with_weights(net, f"mobilenetv2_{float(multiplier)}", pretrained, ctx, root)


def mobilenet1_0(**kwargs: Any) -> MobileNet:
    """MobileNet of width 1.0. `get_mobilenet` takes the options."""
    return get_mobilenet(1.0, **kwargs)


def mobilenet0_75(**kwargs: Any) -> MobileNet:
    """MobileNet of width 0.75. `get_mobilenet` takes the options."""
    return get_mobilenet(0.75, **kwargs)


def mobilenet0_5(**kwargs: Any) -> MobileNet:
    """MobileNet of width 0.5. `get_mobilenet` takes the options."""
    return get_mobilenet(0.5, **kwargs)


def mobilenet0_25(**kwargs: Any) -> MobileNet:
    """MobileNet of width 0.25. `get_mobilenet` takes the options."""
    return get_mobilenet(0.25, **kwargs)


def mobilenet_v2_1_0(**kwargs: Any) -> MobileNetV2:
    """MobileNet v2 of width 1.0. `get_mobilenet_v2` takes the options."""
    return get_mobilenet_v2(1.0, **kwargs)


def mobilenet_v2_0_75(**kwargs: Any) -> MobileNetV2:
    """MobileNet v2 of width 0.75. `get_mobilenet_v2` takes the options."""
    return get_mobilenet_v2(0.75, **kwargs)


def mobilenet_v2_0_5(**kwargs: Any) -> MobileNetV2:
    """MobileNet v2 of width 0.5. `get_mobilenet_v2` takes the options."""
    return get_mobilenet_v2(0.5, **kwargs)


def mobilenet_v2_0_25(**kwargs: Any) -> MobileNetV2:
    """MobileNet v2 of width 0.25. `get_mobilenet_v2` takes the options."""
    return get_mobilenet_v2(0.25, **kwargs)
