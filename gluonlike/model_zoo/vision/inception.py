"""Inception v3 (Szegedy and others, 2015)."""

from collections.abc import Callable
from typing import Any

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.model_zoo.vision.arguments import CPU
from gluonlike.model_zoo.vision.parts import Classifier, branches, chain, relu
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath


class Inception3(Classifier):
    """Eleven modules of parallel branches, for images of 299 by 299."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                _unpadded(32, 3, stride=2),
                _unpadded(32, 3),
                _padded(64, 3, 3),
                nn.MaxPool2D(3, strides=2),
                _padded(80, 1, 1),
                _unpadded(192, 3),
                nn.MaxPool2D(3, strides=2),
                _module("A1_", _square_branches, 32),
                _module("A2_", _square_branches, 64),
                _module("A3_", _square_branches, 64),
                _module("B_", _first_reduction),
                _module("C1_", _factorized_branches, 128),
                _module("C2_", _factorized_branches, 160),
                _module("C3_", _factorized_branches, 160),
                _module("C4_", _factorized_branches, 192),
                _module("D_", _second_reduction),
                _module("E1_", _forked_branches),
                _module("E2_", _forked_branches),
                nn.AvgPool2D(8),
                nn.Dropout(0.5),
            )
            self.output = nn.Dense(classes)


def inception_v3(
    pretrained: bool | str = False, ctx: Context = CPU, root: StrPath | None = None, **kwargs: Any
) -> Inception3:
    """An `Inception3`, made with `kwargs`."""
    return with_weights(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)


def make_aux(classes: int) -> nn.HybridSequential:
    """The auxiliary classifier for the 17 by 17 grid. `Inception3` does not include it."""
    return chain(
        nn.AvgPool2D(5, strides=3), _padded(128, 1, 1), _unpadded(768, 5), nn.Flatten(), nn.Dense(classes)
    )


def _module(prefix: str, make_branches: Callable[..., list[nn.Block]], *channels: int) -> nn.Block:
    module = nn.HybridConcurrent(axis=1, prefix=prefix)
    with module.name_scope():
        module.add(*make_branches(*channels))
    return module


def _square_branches(pooled_channels: int) -> list[nn.Block]:
    """For the 35 by 35 grid."""
    return [
        chain(_padded(64, 1, 1)),
        chain(_padded(48, 1, 1), _padded(64, 5, 5)),
        chain(_padded(64, 1, 1), _padded(96, 3, 3), _padded(96, 3, 3)),
        _pooled_branch(pooled_channels),
    ]


def _first_reduction() -> list[nn.Block]:
    return [
        chain(_unpadded(384, 3, stride=2)),
        chain(_padded(64, 1, 1), _padded(96, 3, 3), _unpadded(96, 3, stride=2)),
        chain(nn.MaxPool2D(3, strides=2)),
    ]


def _factorized_branches(channels: int) -> list[nn.Block]:
    """For the 17 by 17 grid: a row and a column stand in for each 7x7 kernel."""
    return [
        chain(_padded(192, 1, 1)),
        chain(_padded(channels, 1, 1), _padded(channels, 1, 7), _padded(192, 7, 1)),
        chain(
            _padded(channels, 1, 1),
            _padded(channels, 7, 1),
            _padded(channels, 1, 7),
            _padded(channels, 7, 1),
            _padded(192, 1, 7),
        ),
        _pooled_branch(192),
    ]


def _second_reduction() -> list[nn.Block]:
    return [
        chain(_padded(192, 1, 1), _unpadded(320, 3, stride=2)),
        chain(_padded(192, 1, 1), _padded(192, 1, 7), _padded(192, 7, 1), _unpadded(192, 3, stride=2)),
        chain(nn.MaxPool2D(3, strides=2)),
    ]


def _forked_branches() -> list[nn.Block]:
    """For the 8 by 8 grid: two branches end in a row and a column side by side."""

    def fork() -> nn.Block:
        return branches(chain(_padded(384, 1, 3)), chain(_padded(384, 3, 1)))

    return [
        chain(_padded(320, 1, 1)),
        chain(chain(_padded(384, 1, 1)), fork()),
        chain(chain(_padded(448, 1, 1), _padded(384, 3, 3)), fork()),
        _pooled_branch(192),
    ]


def _pooled_branch(channels: int) -> nn.Block:
    return chain(nn.AvgPool2D(3, strides=1, padding=1), _padded(channels, 1, 1))


def _padded(channels: int, height: int, width: int) -> nn.Block:
    """A convolution that keeps the size of the image."""
    return _normalized(
        nn.Conv2D(channels, (height, width), padding=(height // 2, width // 2), use_bias=False)
    )


def _unpadded(channels: int, kernel_size: int, stride: int = 1) -> nn.Block:
    return _normalized(nn.Conv2D(channels, kernel_size, stride, use_bias=False))


def _normalized(layer: nn.Conv2D) -> nn.Block:
    return chain(layer, nn.BatchNorm(epsilon=1e-3), relu())
