"""SqueezeNet (Iandola and others, 2016)."""

from typing import Any, NamedTuple

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.model_zoo.vision.arguments import CPU, choose
from gluonlike.model_zoo.vision.parts import Classifier, branches, chain, relu
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath


class _Design(NamedTuple):
    stem_channels: int
    stem_kernel_size: int
    stages: list[list[int]]
    """After each pooling layer, the channels to which its fire modules squeeze."""


_VERSIONS = {
    "1.0": _Design(96, 7, [[16, 16, 32], [32, 48, 48, 64], [64]]),
    "1.1": _Design(64, 3, [[16, 16], [32, 32], [48, 48, 64, 64]]),
}


class SqueezeNet(Classifier):
    """Eight fire modules, for images of 224 by 224. `version` "1.1" pools earlier than "1.0"."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        design = choose("SqueezeNet", "version", version, _VERSIONS)
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(nn.Conv2D(design.stem_channels, design.stem_kernel_size, strides=2), relu())
            for stage in design.stages:
                self.features.add(nn.MaxPool2D(3, strides=2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = self._new_output(classes)

    def _new_output(self, classes: int) -> nn.HybridBlock:
        return chain(nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten())


def _fire(channels: int) -> nn.Block:
    """Squeezes to `channels`, then expands eightfold: half by a 1x1 and half by a 3x3 convolution."""
    return chain(_unit(channels, 1), branches(_unit(4 * channels, 1), _unit(4 * channels, 3)))


def _unit(channels: int, kernel_size: int) -> nn.Block:
    return chain(nn.Conv2D(channels, kernel_size, padding=kernel_size // 2), relu())


def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Context = CPU, root: StrPath | None = None, **kwargs: Any
) -> SqueezeNet:
    """A `SqueezeNet` of version "1.0" or "1.1", made with `kwargs`."""
    return with_weights(SqueezeNet(version, **kwargs), f"squeezenet{version}", pretrained, ctx, root)


def squeezenet1_0(**kwargs: Any) -> SqueezeNet:
    """SqueezeNet 1.0. `get_squeezenet` takes the options."""
    return get_squeezenet("1.0", **kwargs)


def squeezenet1_1(**kwargs: Any) -> SqueezeNet:
    """SqueezeNet 1.1. `get_squeezenet` takes the options."""
    return get_squeezenet("1.1", **kwargs)
