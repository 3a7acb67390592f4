"""Loading pretrained weights into a classifier."""

from typing import TypeVar

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError, CheckpointError, DownloadError
from gluonlike.model_zoo.model_store import get_model_file, is_only_on_hub
from gluonlike.model_zoo.pretrained import Preprocessing, describe, imagenet_classes, store_file
from gluonlike.model_zoo.pretrained.checksums import GLUONCV_SHA1, MXNET_SHA1
from gluonlike.model_zoo.pretrained.timm import TIMM_WEIGHTS, TimmWeights, hub_weights
from gluonlike.support.files import StrPath
from gluonlike.support.messages import in_python

Net = TypeVar("Net", bound=nn.Block)

_GLUON = Preprocessing(224, short_side=256)
_INCEPTION = Preprocessing(299, short_side=342)


def with_weights(net: Net, name: str, pretrained: bool | str, ctx: Context, root: StrPath | None) -> Net:
    """`net`, with the ImageNet weights of the model `name` that `pretrained` asks for.

    True asks for those in MXNet's store, if it has the model. A string is "hub", a tag of timm's or, as in
    GluonCV, the eight digits in the name of a file of the store.
    """
    if not pretrained:
        return net
    path: StrPath
    if weights := _timm_choice(name, pretrained):
        path, preprocess = weights.file(root), weights.preprocess
    else:
        path, preprocess = (
            _from_store(name, pretrained, root),
            _INCEPTION if name == "inceptionv3" else _GLUON,
        )
    try:
        net.load_parameters(path, ctx)
    except CheckpointError as error:
        raise CheckpointError(
            f"The pretrained weights of {name} do not fit a model with these options. For other classes, "
            f"load the model as it is and call its reset_class(names). {error}"
        ) from None
    return describe(net, imagenet_classes(), preprocess)


def _timm_choice(name: str, pretrained: bool | str) -> TimmWeights | None:
    if name not in TIMM_WEIGHTS:
        return None
    if not isinstance(pretrained, str):
        return hub_weights(name) if is_only_on_hub(name) else None
    return hub_weights(name) if pretrained == "hub" else TIMM_WEIGHTS[name].get(pretrained)


def _from_store(name: str, pretrained: bool | str, root: StrPath | None) -> StrPath:
    try:
        if isinstance(pretrained, str):
            return store_file(name, _tagged_sha1(name, pretrained), root)
        return get_model_file(name, root)
    except DownloadError as error:
        raise DownloadError(f"{error}\n{_alternative(name)}") from None


def _tagged_sha1(name: str, tag: str) -> str:
    known = {table[name][:8]: table[name] for table in (MXNET_SHA1, GLUONCV_SHA1) if name in table}
    if tag in known:
        return known[tag]
    on_hub = ["hub", *TIMM_WEIGHTS[name]] if name in TIMM_WEIGHTS else []
    choices = " or ".join(map(repr, [True, *on_hub, *known]))
    message = f"{name} expects pretrained to be {choices}, but got {tag!r}."
    raise ArgumentError(f"{message} {_alternative(name)}" if tag == "hub" else message)


def _alternative(name: str) -> str:
    """What to use in place of the store."""
    if name not in TIMM_WEIGHTS:
        return f"Hugging Face has no weights that fit {name}, but it has for resnet50_v1b and others."
    remedy = in_python('pass pretrained="hub"', "unset MXNET_GLUON_REPO")
    return f"For other weights, {hub_weights(name).repository} from Hugging Face, {remedy}."
