"""VGG (Simonyan and Zisserman, 2014)."""

import warnings
from collections.abc import Sequence
from typing import Any

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.vision.arguments import CPU, choose
from gluonlike.model_zoo.vision.parts import Classifier, chain, norm_relu, relu
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.nn.initializer import Xavier
from gluonlike.support.files import StrPath

_FILTERS = [64, 128, 256, 512, 512]

vgg_spec = {
    11: ([1, 1, 2, 2, 2], _FILTERS),
    13: ([2, 2, 2, 2, 2], _FILTERS),
    16: ([2, 2, 3, 3, 3], _FILTERS),
    19: ([2, 2, 4, 4, 4], _FILTERS),
}
"""By depth, the `layers` and `filters` of `VGG`."""


class VGG(Classifier):
    """Stages of 3x3 convolutions, then three dense layers. The first call fixes the size of the images.

    Stage `i` has `layers[i]` convolutions with `filters[i]` channels, and ends by halving the image.
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        if len(layers) != len(filters):
            raise ArgumentError(
                f"VGG expects layers and filters of the same length, but got {layers} and {filters}."
            )
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for depth, channels in zip(layers, filters, strict=True):
                for _ in range(depth):
                    self.features.add(*_unit(channels, batch_norm))
                self.features.add(nn.MaxPool2D(2))
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu", weight_initializer="normal"), nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def _unit(channels: int, batch_norm: bool) -> list[nn.Block]:
    initializer = Xavier(rnd_type="gaussian", factor_type="out", magnitude=2)
    layer = nn.Conv2D(channels, 3, padding=1, weight_initializer=initializer)
    return [layer, *norm_relu()] if batch_norm else [layer, relu()]


def get_vgg(
    num_layers: int,
    pretrained: bool | str = False,
    ctx: Context = CPU,
    root: StrPath | None = None,
    **kwargs: Any,
) -> VGG:
    """A `VGG` with 11, 13, 16 or 19 layers, made with `kwargs`."""
    net = VGG(*choose("VGG", "num_layers", num_layers, vgg_spec), **kwargs)
    name = f"vgg{num_layers}_bn" if kwargs.get("batch_norm") else f"vgg{num_layers}"
    return with_weights(net, name, pretrained, ctx, root)


def _normalized_vgg(num_layers: int, batch_norm: bool = True, **kwargs: Any) -> VGG:
    if not batch_norm:  # MXNet's example scripts pass this flag to every VGG, so it cannot be an error.
        message = f"vgg{num_layers}_bn has batch normalization despite batch_norm=False. Use vgg{num_layers}."
        warnings.warn(message, stacklevel=3)
    return get_vgg(num_layers, batch_norm=True, **kwargs)


def vgg11(**kwargs: Any) -> VGG:
    """VGG-11. `get_vgg` takes the options."""
    return get_vgg(11, **kwargs)


def vgg13(**kwargs: Any) -> VGG:
    """VGG-13. `get_vgg` takes the options."""
    return get_vgg(13, **kwargs)


def vgg16(**kwargs: Any) -> VGG:
    """VGG-16. `get_vgg` takes the options."""
    return get_vgg(16, **kwargs)


def vgg19(**kwargs: Any) -> VGG:
    """VGG-19. `get_vgg` takes the options."""
    return get_vgg(19, **kwargs)


def vgg11_bn(**kwargs: Any) -> VGG:
    """VGG-11 with batch normalization. `get_vgg` takes the options."""
    return _normalized_vgg(11, **kwargs)


def vgg13_bn(**kwargs: Any) -> VGG:
    """VGG-13 with batch normalization. `get_vgg` takes the options."""
    return _normalized_vgg(13, **kwargs)


def vgg16_bn(**kwargs: Any) -> VGG:
    """VGG-16 with batch normalization. `get_vgg` takes the options."""
    return _normalized_vgg(16, **kwargs)


def vgg19_bn(**kwargs: Any) -> VGG:
    """VGG-19 with batch normalization. `get_vgg` takes the options."""
    return _normalized_vgg(19, **kwargs)
