"""Finding a model by its name."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any

from gluonlike import nn
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.vision import densenet, inception, mobilenet, resnet, resnetv1b, squeezenet, vgg
from gluonlike.model_zoo.vision.alexnet import alexnet

MODELS: dict[str, Callable[..., nn.HybridBlock]] = {
    "alexnet": alexnet,
    "densenet121": densenet.densenet121,
    "densenet161": densenet.densenet161,
    "densenet169": densenet.densenet169,
    "densenet201": densenet.densenet201,
    "inceptionv3": inception.inception_v3,
    "mobilenet1.0": mobilenet.mobilenet1_0,
    "mobilenet0.75": mobilenet.mobilenet0_75,
    "mobilenet0.5": mobilenet.mobilenet0_5,
    "mobilenet0.25": mobilenet.mobilenet0_25,
    "mobilenetv2_1.0": mobilenet.mobilenet_v2_1_0,
    "mobilenetv2_0.75": mobilenet.mobilenet_v2_0_75,
    "mobilenetv2_0.5": mobilenet.mobilenet_v2_0_5,
    "mobilenetv2_0.25": mobilenet.mobilenet_v2_0_25,
    "resnet18_v1": resnet.resnet18_v1,
    "resnet34_v1": resnet.resnet34_v1,
    "resnet50_v1": resnet.resnet50_v1,
    "resnet101_v1": resnet.resnet101_v1,
    "resnet152_v1": resnet.resnet152_v1,
    "resnet18_v2": resnet.resnet18_v2,
    "resnet34_v2": resnet.resnet34_v2,
    "resnet50_v2": resnet.resnet50_v2,
    "resnet101_v2": resnet.resnet101_v2,
    "resnet152_v2": resnet.resnet152_v2,
    "resnet18_v1b": resnetv1b.resnet18_v1b,
    "resnet34_v1b": resnetv1b.resnet34_v1b,
    "resnet50_v1b": resnetv1b.resnet50_v1b,
    "resnet101_v1b": resnetv1b.resnet101_v1b,
    "resnet152_v1b": resnetv1b.resnet152_v1b,
    "resnet50_v1c": resnetv1b.resnet50_v1c,
    "resnet101_v1c": resnetv1b.resnet101_v1c,
    "resnet152_v1c": resnetv1b.resnet152_v1c,
    "resnet50_v1d": resnetv1b.resnet50_v1d,
    "resnet101_v1d": resnetv1b.resnet101_v1d,
    "resnet152_v1d": resnetv1b.resnet152_v1d,
    "resnet50_v1s": resnetv1b.resnet50_v1s,
    "resnet101_v1s": resnetv1b.resnet101_v1s,
    "resnet152_v1s": resnetv1b.resnet152_v1s,
    "squeezenet1.0": squeezenet.squeezenet1_0,
    "squeezenet1.1": squeezenet.squeezenet1_1,
    "vgg11": vgg.vgg11,
    "vgg13": vgg.vgg13,
    "vgg16": vgg.vgg16,
    "vgg19": vgg.vgg19,
    "vgg11_bn": vgg.vgg11_bn,
    "vgg13_bn": vgg.vgg13_bn,
    "vgg16_bn": vgg.vgg16_bn,
    "vgg19_bn": vgg.vgg19_bn,
}


def get_model(name: str, **kwargs: Any) -> Any:
    """A new model. `name` may be in any case; `kwargs` go to the model's constructor.

    It is uninitialized, unless `pretrained=True`. Then it has ImageNet weights on `ctx`, downloaded into
    `root` if need be, the names of its outputs as `classes`, and `preprocess` to prepare an image for it.
    `pretrained="hub"` takes timm's weights from Hugging Face in place of MXNet's.
    """
    return find_model(name, MODELS)(**kwargs)


def find_model(
    name: str, models: Mapping[str, Callable[..., nn.HybridBlock]]
) -> Callable[..., nn.HybridBlock]:
    """The constructor called `name`, in any case, or an error that suggests others."""
    key = str(name).lower()
    if key in models:
        return models[key]
    close = difflib.get_close_matches(key, models, n=4)
    advice = f"The closest are {', '.join(close)}." if close else f"The models are {', '.join(models)}."
    raise ArgumentError(f"There is no model {name!r}. {advice}")


def get_model_list() -> list[str]:
    """The names that `get_model` knows."""
    return list(MODELS)
