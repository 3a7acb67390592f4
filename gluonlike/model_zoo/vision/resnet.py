"""ResNet v1 (He and others, 2015) and its pre-activation form, v2 (2016)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.vision.arguments import CPU, choose
from gluonlike.model_zoo.vision.parts import Classifier, chain, convolution, norm_relu, stem
from gluonlike.model_zoo.vision.resnet_blocks import BasicBlockV1, BasicBlockV2, BottleneckV1, BottleneckV2
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath

BlockType: TypeAlias = Callable[..., nn.HybridBlock]

resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], [64, 64, 128, 256, 512]),
    34: ("basic_block", [3, 4, 6, 3], [64, 64, 128, 256, 512]),
    50: ("bottle_neck", [3, 4, 6, 3], [64, 256, 512, 1024, 2048]),
    101: ("bottle_neck", [3, 4, 23, 3], [64, 256, 512, 1024, 2048]),
    152: ("bottle_neck", [3, 8, 36, 3], [64, 256, 512, 1024, 2048]),
}
"""By depth, the kind of block, and the `layers` and `channels` of `ResNetV1` and `ResNetV2`."""


class ResNetV1(Classifier):
    """A stem with `channels[0]` channels, then stages of `layers[i]` blocks with `channels[i + 1]`.

    With `thumbnail`, for images of about 32 by 32, the stem is one 3x3 convolution that keeps their size.
    """

    def __init__(
        self,
        block: BlockType,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*_trunk(block, layers, channels, thumbnail), nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


class ResNetV2(Classifier):
    """Like `ResNetV1`, for pre-activation blocks. It also normalizes the images and the last stage."""

    def __init__(
        self,
        block: BlockType,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                nn.BatchNorm(scale=False, center=False),
                *_trunk(block, layers, channels, thumbnail),
                *norm_relu(),
                nn.GlobalAvgPool2D(),
                nn.Flatten(),
            )
            self.output = nn.Dense(classes, in_units=channels[-1])


def _trunk(
    block: BlockType, layers: Sequence[int], channels: Sequence[int], thumbnail: bool
) -> Iterator[nn.Block]:
    """The stem and the stages."""
    if len(channels) != len(layers) + 1:
        raise ArgumentError(
            f"ResNet expects channels for the stem and for each of the {len(layers)} stages in layers, "
            f"but got {channels}."
        )
    yield from [convolution(channels[0], 3)] if thumbnail else stem(channels[0])
    for number, depth in enumerate(layers, 1):
        incoming, outgoing = channels[number - 1], channels[number]
        stride = 1 if number == 1 else 2
        stage = nn.HybridSequential(prefix=f"stage{number}_")
        with stage.name_scope():
            stage.add(block(outgoing, stride, incoming != outgoing, in_channels=incoming, prefix=""))
            stage.add(*(block(outgoing, 1, False, in_channels=outgoing, prefix="") for _ in range(depth - 1)))
        yield stage


_VERSIONS: dict[int, tuple[Callable[..., Classifier], dict[str, BlockType]]] = {
    1: (ResNetV1, {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1}),
    2: (ResNetV2, {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2}),
}


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool | str = False,
    ctx: Context = CPU,
    root: StrPath | None = None,
    **kwargs: Any,
) -> Classifier:
    """A `ResNetV1` or `ResNetV2` with 18, 34, 50, 101 or 152 layers, made with `kwargs`."""
    network, blocks = choose("ResNet", "version", version, _VERSIONS)
    kind, layers, channels = choose("ResNet", "num_layers", num_layers, resnet_spec)
    net = network(blocks[kind], layers, channels, **kwargs)
    return with_weights(net, f"resnet{num_layers}_v{version}", pretrained, ctx, root)


def resnet18_v1(**kwargs: Any) -> Classifier:
    """ResNet-18 v1. `get_resnet` takes the options."""
    return get_resnet(1, 18, **kwargs)


def resnet34_v1(**kwargs: Any) -> Classifier:
    """ResNet-34 v1. `get_resnet` takes the options."""
    return get_resnet(1, 34, **kwargs)


def resnet50_v1(**kwargs: Any) -> Classifier:
    """ResNet-50 v1. `get_resnet` takes the options."""
    return get_resnet(1, 50, **kwargs)


def resnet101_v1(**kwargs: Any) -> Classifier:
    """ResNet-101 v1. `get_resnet` takes the options."""
    return get_resnet(1, 101, **kwargs)


def resnet152_v1(**kwargs: Any) -> Classifier:
    """ResNet-152 v1. `get_resnet` takes the options."""
    return get_resnet(1, 152, **kwargs)


def resnet18_v2(**kwargs: Any) -> Classifier:
    """ResNet-18 v2. `get_resnet` takes the options."""
    return get_resnet(2, 18, **kwargs)


def resnet34_v2(**kwargs: Any) -> Classifier:
    """ResNet-34 v2. `get_resnet` takes the options."""
    return get_resnet(2, 34, **kwargs)


def resnet50_v2(**kwargs: Any) -> Classifier:
    """ResNet-50 v2. `get_resnet` takes the options."""
    return get_resnet(2, 50, **kwargs)


def resnet101_v2(**kwargs: Any) -> Classifier:
    """ResNet-101 v2. `get_resnet` takes the options."""
    return get_resnet(2, 101, **kwargs)


def resnet152_v2(**kwargs: Any) -> Classifier:
    """ResNet-152 v2. `get_resnet` takes the options."""
    return get_resnet(2, 152, **kwargs)
