"""Networks that give an SSD its feature maps."""

from typing import Any

from gluonlike import nn
from gluonlike.model_zoo.vision.parts import chain, convolution, norm_relu, relu
from gluonlike.model_zoo.vision.resnet import resnet50_v1


class FeatureMaps(nn.HybridBlock):
    """Runs `stages` in a row, and returns the list of all their results."""

    def __init__(self, *stages: nn.HybridBlock, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stages = chain(*stages)

    def hybrid_forward(self, F: Any, x: Any) -> list[Any]:
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return maps


def halving_stage(channels: int) -> nn.HybridSequential:
    """Two 3x3 convolutions with normalization and ReLU, of which the first halves each side."""
    return chain(convolution(channels, 3, stride=2), *norm_relu(), convolution(channels, 3), *norm_relu())


class ResNet50Maps(FeatureMaps):
    """The last two stages of ResNet-50 v1 and four further maps, saved under GluonCV's keys."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            *stem, stage3, stage4, _ = resnet50_v1(prefix="resnetv10_").features
            self.stages.add(chain(*stem, stage3), stage4)
            for level, channels in enumerate([512, 512, 256, 256]):
                narrowing = _expansion(channels, 1, 1, "expand_trans", level)
                self.stages.add(chain(*narrowing, *_expansion(channels, 3, 2, "expand", level)))

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, nn.Parameter]:
        # GluonCV holds these layers in a SymbolBlock, whose keys are names and not paths.
        keyed = {}
        for name, parameter in self.collect_params().items():
            key = name.removeprefix(self.prefix)
            key = key.replace("running", "moving") if key.startswith("expand") else key
            keyed[f"{prefix}.{key}" if prefix else key] = parameter
        return keyed


def _expansion(channels: int, kernel_size: int, stride: int, name: str, level: int) -> list[nn.Block]:
    return [
        convolution(channels, kernel_size, stride, prefix=f"{name}_conv{level}_"),
        # The defaults of MXNet's operator, with which GluonCV's weights were trained.
        nn.BatchNorm(epsilon=1e-3, scale=False, prefix=f"{name}_bn{level}_"),
        relu(),
    ]


class FoldedConvolution(nn.HybridBlock):
    """`clip(convolution(x) + bias, 0, 6)`, padded as TensorFlow pads a square of `side`.

    TensorFlow gives the result a side of `ceil(side / stride)`, and puts any odd padding after the image.
    """

    def __init__(
        self,
        side: int,
        incoming: int,
        channels: int,
        kernel_size: int,
        stride: int,
        groups: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        padding, self._pads_end = divmod(kernel_size - 1 - (side - 1) % stride, 2)
        with self.name_scope():
            self.convolution = nn.Conv2D(
                channels, kernel_size, stride, padding, groups=groups, in_channels=incoming
            )

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._pads_end:
            x = F.pad(x, mode="constant", pad_width=(0, 0, 0, 0, 0, 1, 0, 1))
        return F.clip(self.convolution(x), 0, 6)


_SEPARABLE_STAGES = [
    [(48, 1), (96, 2), (96, 1), (192, 2), (192, 1), (384, 2), *[(384, 1)] * 5],
    [(768, 2), (768, 1)],
]
"""The channels and the stride of each depthwise separable convolution."""


class MobileNetMaps(FeatureMaps):
    """Google's two maps of MobileNet at width 0.75 and four further ones, from squares of `side`."""

    def __init__(self, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        incoming = 3

        def layer(channels: int | None, kernel_size: int, stride: int = 1) -> FoldedConvolution:
            """The next layer, which is depthwise if `channels` is None."""
            nonlocal side, incoming
            groups = 1 if channels else incoming
            made = FoldedConvolution(side, incoming, channels or incoming, kernel_size, stride, groups)
            side, incoming = -(-side // stride), channels or incoming
            return made

        with self.name_scope():
            self.stages.add(chain(layer(24, 3, stride=2)), chain())
            for level, separables in enumerate(_SEPARABLE_STAGES):
                for channels, stride in separables:
                    self.stages[level].add(layer(None, 3, stride), layer(channels, 1))
            for channels in (384, 192, 192, 96):
                self.stages.add(chain(layer(channels // 2, 1), layer(channels, 3, stride=2)))
