"""Pieces that the model families share.

A layer is named and numbered when it is made, in the name scope that is open then. The order in which
these modules make their layers is therefore part of the checkpoint format.
"""

from collections.abc import Sequence
from typing import Any

from gluonlike import nn
from gluonlike.model_zoo.vision.arguments import class_names
from gluonlike.nn.initializer import Normal


class Classifier(nn.HybridBlock):
    """`output(features(x))`: images (batch, channels, height, width) give scores (batch, classes)."""

    features: nn.HybridSequential
    output: nn.HybridBlock
    classes: list[str]
    """Their names. Only pretrained weights and `reset_class` set them."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))

    def reset_class(self, classes: Sequence[str]) -> None:
        """Score other `classes`, a list of names, with a new `output` that is yet to be trained.

        It has the old one's element type and, if that was initialized, small weights on the same devices.
        """
        classes = class_names(type(self).__name__, classes)
        old, *_ = self.output.collect_params().values()
        with self.name_scope():
            head = self._new_output(len(classes))
        head.cast(old.dtype)
        if old._data is not None or old._deferred_init:
            head.initialize(Normal(0.01), old.list_ctx())
        self.output, self.classes = head, classes

    def _new_output(self, classes: int) -> nn.HybridBlock:
        return nn.Dense(classes)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # Exports copy `classes`, so the old names must not outlive a head of another size.
        classes = vars(self).get("classes")
        if (
            isinstance(classes, list)
            and isinstance(value, nn.Block)
            and value is getattr(self, "output", None)
        ):
            sizes = [each.shape[0] for each in self.output.collect_params().values() if each.shape]
            if len(classes) not in sizes:
                del self.classes


def chain(*blocks: nn.Block) -> nn.HybridSequential:
    """Blocks in a row, in a container that adds nothing to their names."""
    container = nn.HybridSequential(prefix="")
    container.add(*blocks)
    return container


def branches(*blocks: nn.Block) -> nn.HybridConcurrent:
    """Blocks side by side with their channels joined, in a container that adds nothing to their names."""
    container = nn.HybridConcurrent(axis=1, prefix="")
    container.add(*blocks)
    return container


def convolution(
    channels: int, kernel_size: int, stride: int = 1, dilation: int = 1, **options: Any
) -> nn.Conv2D:
    """A convolution without bias, padded so that only its stride shrinks the image."""
    padding = dilation * (kernel_size // 2)
    return nn.Conv2D(channels, kernel_size, stride, padding, dilation, use_bias=False, **options)


def relu() -> nn.Activation:
    return nn.Activation("relu")


def norm_relu() -> list[nn.Block]:
    return [nn.BatchNorm(), relu()]


def stem(channels: int) -> list[nn.Block]:
    """The first layers of ResNet and DenseNet, which shrink each side of the image to a quarter."""
    return [convolution(channels, 7, stride=2), *norm_relu(), nn.MaxPool2D(3, strides=2, padding=1)]
