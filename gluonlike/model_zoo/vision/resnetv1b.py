"""GluonCV's ResNet v1b, whose bottlenecks stride in the 3x3 convolution, not in the first 1x1."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.vision.arguments import CPU
from gluonlike.model_zoo.vision.parts import Classifier, chain, convolution, relu
from gluonlike.model_zoo.vision.resnet import resnet_spec
from gluonlike.model_zoo.vision.resnetv1b_blocks import BasicBlockV1b, BottleneckV1b, NormLayer, normalization
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath

MakeNorm: TypeAlias = Callable[[int], nn.HybridBlock]

_STAGES = [(64, 1, 1), (128, 2, 1), (256, 2, 1), (512, 2, 1)]
"""Planes, stride and dilation."""

_DILATED_STAGES = [(64, 1, 1), (128, 2, 1), (256, 1, 2), (512, 1, 4)]

_FEATURES = (
    "conv1",
    "bn1",
    "relu",
    "maxpool",
    "layer1",
    "layer2",
    "layer3",
    "layer4",
    "avgpool",
    "flat",
    "drop",
)

_VARIANTS: dict[str, dict[str, Any]] = {
    "v1b": {},
    "v1c": {"deep_stem": True},
    "v1d": {"deep_stem": True, "avg_down": True},
    "v1s": {"deep_stem": True, "stem_width": 64},
}


class ResNetV1b(Classifier):
    """Four stages, `layer1` to `layer4`, of `layers[i]` blocks each.

    - `dilated`: the last two stages dilate instead of striding, so that images shrink 8 times, not 32.
    - `norm_layer`, `norm_kwargs`: the class of the normalizations, and its options.
    - `last_gamma`: the last normalization of each block starts with a scale of zero.
    - `deep_stem`: three 3x3 convolutions, the first two with `stem_width` channels, replace the 7x7.
    - `avg_down`: shortcuts shrink the image by averaging, not by striding.
    - `final_drop`: the rate of dropout before the dense layer.
    - `use_global_stats`: training uses the running statistics too.
    - `name_prefix`: the block's prefix, unless `prefix` is given.

    As in the other classifiers, `output` is the last layer, `fc`, and `features` are those before it.
    """

    layer1: nn.HybridSequential
    layer2: nn.HybridSequential
    layer3: nn.HybridSequential
    layer4: nn.HybridSequential

    def __init__(
        self,
        block: type[BasicBlockV1b | BottleneckV1b],
        layers: Sequence[int],
        classes: int = 1000,
        dilated: bool = False,
        norm_layer: NormLayer = nn.BatchNorm,
        norm_kwargs: Mapping[str, Any] | None = None,
        last_gamma: bool = False,
        deep_stem: bool = False,
        stem_width: int = 32,
        avg_down: bool = False,
        final_drop: float = 0.0,
        use_global_stats: bool = False,
        name_prefix: str = "",
        **kwargs: Any,
    ) -> None:
        if len(layers) != len(_STAGES):
            raise ArgumentError(f"ResNetV1b expects layers for four stages, but got {layers}.")
        kwargs.setdefault("prefix", name_prefix)
        super().__init__(**kwargs)
        self.norm_kwargs = dict(norm_kwargs or {})
        if use_global_stats:
            self.norm_kwargs["use_global_stats"] = True
        make_norm = partial(normalization, layer=norm_layer, options=self.norm_kwargs)
        make_block = partial(
            block, norm_layer=norm_layer, norm_kwargs=self.norm_kwargs, last_gamma=last_gamma
        )
        channels = 2 * stem_width if deep_stem else 64
        with self.name_scope():
            self.conv1 = (
                _deep_stem(stem_width, make_norm) if deep_stem else convolution(channels, 7, stride=2)
            )
            self.bn1 = make_norm(channels)
            self.relu = relu()
            self.maxpool = nn.MaxPool2D(3, strides=2, padding=1)
            for number, (planes, stride, dilation) in enumerate(_DILATED_STAGES if dilated else _STAGES, 1):
                in_channels, channels = channels, planes * block.expansion
                shortcut = None
                if stride != 1 or in_channels != channels:
                    shortcut = _projection(number, channels, stride, avg_down, make_norm)
                stage = nn.HybridSequential(prefix=f"layers{number}_")
                with stage.name_scope():
                    # The convolution that would have strided still has the dilation of the stage before.
                    stage.add(make_block(planes, stride, max(dilation // 2, 1), shortcut, dilation))
                    for _ in range(layers[number - 1] - 1):
                        stage.add(make_block(planes, dilation=dilation, previous_dilation=dilation))
                setattr(self, f"layer{number}", stage)
            self.avgpool = nn.GlobalAvgPool2D()
            self.flat = nn.Flatten()
            self.drop = nn.Dropout(final_drop) if final_drop else None
            self.fc = nn.Dense(classes, in_units=channels)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.flat(self.avgpool(x))
        return self.fc(x if self.drop is None else self.drop(x))

    # Views, since GluonCV's checkpoints and programs need the layers under their own attributes.
    @property
    def features(self) -> nn.HybridSequential:  # type: ignore[override]
        layers = chain()
        for name in _FEATURES:
            if (layer := getattr(self, name)) is not None:
                layers.register_child(layer, name)
        return layers

    @property
    def output(self) -> nn.HybridBlock:  # type: ignore[override]
        return self.fc

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "features":
            super().__setattr__("fc" if name == "output" else name, value)
            return
        layers = getattr(value, "_children", {})
        if layers.keys() | {"drop"} != set(_FEATURES):
            raise ArgumentError(
                f"{self._title()} takes only the features of another ResNetV1b. "
                f"Assign other layers one by one: {', '.join(_FEATURES)}."
            )
        for each in _FEATURES:
            setattr(self, each, layers.get(each))


def _deep_stem(width: int, make_norm: MakeNorm) -> nn.HybridBlock:
    layers = nn.HybridSequential(prefix="conv1")
    layers.add(convolution(width, 3, stride=2), make_norm(width), relu())
    layers.add(convolution(width, 3), make_norm(width), relu())
    layers.add(convolution(2 * width, 3))
    return layers


def _projection(number: int, channels: int, stride: int, average: bool, make_norm: MakeNorm) -> nn.Block:
    """The shortcut of the first block of stage `number`."""
    layers = nn.HybridSequential(prefix=f"down{number}_")
    with layers.name_scope():
        if average:
            layers.add(nn.AvgPool2D(stride, ceil_mode=True, count_include_pad=False))
        layers.add(convolution(channels, 1, 1 if average else stride), make_norm(channels))
    return layers


def _standard(
    num_layers: int,
    variant: str,
    pretrained: bool | str,
    root: StrPath | None,
    ctx: Context,
    options: dict[str, Any],
) -> ResNetV1b:
    kind, layers, _ = resnet_spec[num_layers]
    options = {"name_prefix": f"resnet{variant}_", **_VARIANTS[variant], **options}
    net = ResNetV1b(BasicBlockV1b if kind == "basic_block" else BottleneckV1b, layers, **options)
    return with_weights(net, f"resnet{num_layers}_{variant}", pretrained, ctx, root)


def resnet18_v1b(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """A `ResNetV1b` with 18 layers, made with `kwargs`."""
    return _standard(18, "v1b", pretrained, root, ctx, kwargs)


def resnet34_v1b(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """A `ResNetV1b` with 34 layers, made with `kwargs`."""
    return _standard(34, "v1b", pretrained, root, ctx, kwargs)


def resnet50_v1b(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """A `ResNetV1b` with 50 layers, made with `kwargs`."""
    return _standard(50, "v1b", pretrained, root, ctx, kwargs)


def resnet101_v1b(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """A `ResNetV1b` with 101 layers, made with `kwargs`."""
    return _standard(101, "v1b", pretrained, root, ctx, kwargs)


def resnet152_v1b(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """A `ResNetV1b` with 152 layers, made with `kwargs`."""
    return _standard(152, "v1b", pretrained, root, ctx, kwargs)


def resnet50_v1c(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet50_v1b` with a deep stem."""
    return _standard(50, "v1c", pretrained, root, ctx, kwargs)


def resnet101_v1c(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet101_v1b` with a deep stem."""
    return _standard(101, "v1c", pretrained, root, ctx, kwargs)


def resnet152_v1c(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet152_v1b` with a deep stem."""
    return _standard(152, "v1c", pretrained, root, ctx, kwargs)


def resnet50_v1d(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet50_v1b` with a deep stem and shortcuts that average."""
    return _standard(50, "v1d", pretrained, root, ctx, kwargs)


def resnet101_v1d(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet101_v1b` with a deep stem and shortcuts that average."""
    return _standard(101, "v1d", pretrained, root, ctx, kwargs)


def resnet152_v1d(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet152_v1b` with a deep stem and shortcuts that average."""
    return _standard(152, "v1d", pretrained, root, ctx, kwargs)


def resnet50_v1s(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet50_v1b` with a deep stem of twice the width."""
    return _standard(50, "v1s", pretrained, root, ctx, kwargs)


def resnet101_v1s(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet101_v1b` with a deep stem of twice the width."""
    return _standard(101, "v1s", pretrained, root, ctx, kwargs)


def resnet152_v1s(
    pretrained: bool | str = False, root: StrPath | None = None, ctx: Context = CPU, **kwargs: Any
) -> ResNetV1b:
    """`resnet152_v1b` with a deep stem of twice the width."""
    return _standard(152, "v1s", pretrained, root, ctx, kwargs)
