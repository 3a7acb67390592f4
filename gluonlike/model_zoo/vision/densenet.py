"""DenseNet-BC (Huang and others, 2016)."""

from collections.abc import Sequence
from typing import Any

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.model_zoo.vision.arguments import CPU, choose
from gluonlike.model_zoo.vision.parts import Classifier, branches, chain, convolution, norm_relu, stem
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath

densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}
"""By depth, the `num_init_features`, `growth_rate` and `block_config` of `DenseNet`."""


class DenseNet(Classifier):
    """Stages in which each layer sees the results of all before it, for images of 224 by 224.

    The stem makes `num_init_features` channels. Stage `i` has `block_config[i]` layers, each of which
    appends `growth_rate` channels, computed through a bottleneck of `bn_size * growth_rate`.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        channels = num_init_features
        with self.name_scope():
            self.features = chain(*stem(channels))
            for number, depth in enumerate(block_config, 1):
                if number > 1:
                    channels //= 2
                    self.features.add(chain(*norm_relu(), convolution(channels, 1), nn.AvgPool2D(2)))
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    stage.add(*(_dense_layer(growth_rate, bn_size, dropout) for _ in range(depth)))
                self.features.add(stage)
                channels += depth * growth_rate
            self.features.add(*norm_relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def _dense_layer(growth_rate: int, bn_size: int, dropout: float) -> nn.Block:
    growth = chain(*norm_relu(), convolution(bn_size * growth_rate, 1))
    growth.add(*norm_relu(), convolution(growth_rate, 3))
    if dropout:
        growth.add(nn.Dropout(dropout))
    return branches(nn.Identity(), growth)


def get_densenet(
    num_layers: int,
    pretrained: bool | str = False,
    ctx: Context = CPU,
    root: StrPath | None = None,
    **kwargs: Any,
) -> DenseNet:
    """A `DenseNet` with 121, 161, 169 or 201 layers, made with `kwargs`."""
    net = DenseNet(*choose("DenseNet", "num_layers", num_layers, densenet_spec), **kwargs)
    return with_weights(net, f"densenet{num_layers}", pretrained, ctx, root)


def densenet121(**kwargs: Any) -> DenseNet:
    """DenseNet-121. `get_densenet` takes the options."""
    return get_densenet(121, **kwargs)


def densenet161(**kwargs: Any) -> DenseNet:
    """DenseNet-161. `get_densenet` takes the options."""
    return get_densenet(161, **kwargs)


def densenet169(**kwargs: Any) -> DenseNet:
    """DenseNet-169. `get_densenet` takes the options."""
    return get_densenet(169, **kwargs)


def densenet201(**kwargs: Any) -> DenseNet:
    """DenseNet-201. `get_densenet` takes the options."""
    return get_densenet(201, **kwargs)
