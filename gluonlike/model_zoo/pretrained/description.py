"""A pretrained model's metadata: class names and preprocessing."""

from collections.abc import Sequence
from importlib import resources
from typing import TypeVar

from gluonlike import nn
from gluonlike.model_zoo.pretrained.preprocessing import Preprocessing

Net = TypeVar("Net", bound=nn.Block)


def describe(net: Net, classes: Sequence[str], preprocess: Preprocessing) -> Net:
    """`net`, with the attributes `classes` and `preprocess`."""
    vars(net).update(classes=list(classes), preprocess=preprocess)
    return net


def imagenet_classes() -> list[str]:
    """The 1,000 classes of ILSVRC 2012, each by the first of its names in Princeton's WordNet 3.0.

    The list comes from the tables in timm (Ross Wightman, Apache-2.0).
    """
    return (resources.files(__package__) / "imagenet_classes.txt").read_text("utf8").splitlines()
