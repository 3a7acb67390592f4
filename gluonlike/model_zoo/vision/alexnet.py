"""AlexNet, in the one-tower form of Krizhevsky (2014)."""

from typing import Any

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.model_zoo.vision.arguments import CPU
from gluonlike.model_zoo.vision.parts import Classifier, chain
from gluonlike.model_zoo.vision.weights import with_weights
from gluonlike.support.files import StrPath


class AlexNet(Classifier):
    """Five convolutions and three dense layers. The first call fixes the size of the images."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                nn.Conv2D(64, 11, strides=4, padding=2, activation="relu"),
                nn.MaxPool2D(3, strides=2),
                nn.Conv2D(192, 5, padding=2, activation="relu"),
                nn.MaxPool2D(3, strides=2),
                nn.Conv2D(384, 3, padding=1, activation="relu"),
                nn.Conv2D(256, 3, padding=1, activation="relu"),
                nn.Conv2D(256, 3, padding=1, activation="relu"),
                nn.MaxPool2D(3, strides=2),
                nn.Flatten(),
                nn.Dense(4096, activation="relu"),
                nn.Dropout(0.5),
                nn.Dense(4096, activation="relu"),
                nn.Dropout(0.5),
            )
            self.output = nn.Dense(classes)


def alexnet(
    pretrained: bool = False, ctx: Context = CPU, root: StrPath | None = None, **kwargs: Any
) -> AlexNet:
    """An `AlexNet`, made with `kwargs`."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)
