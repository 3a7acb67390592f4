"""Loading pretrained weights into a classifier."""

from typing import TypeVar

from gluonlike import nn
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError, CheckpointError
from gluonlike.model_zoo.model_store import get_model_file
from gluonlike.model_zoo.pretrained import Preprocessing, describe, imagenet_classes, store_file
from gluonlike.model_zoo.pretrained.checksums import GLUONCV_SHA1, MXNET_SHA1, TIMM_SHA256
from gluonlike.support.files import StrPath

Net = TypeVar("Net", bound=nn.Block)

_GLUON = Preprocessing(224, short_side=256)
_INCEPTION = Preprocessing(299, short_side=342)
_TIMM = Preprocessing(224, short_side=235, interpolation="pillow-bicubic")


def with_weights(net: Net, name: str, pretrained: bool | str, ctx: Context, root: StrPath | None) -> Net:
    """`net`, with the ImageNet weights of the model `name` if it is to be `pretrained`.

    As in GluonCV, a string chooses a file of the store by the eight digits in its name.
    """
    if not pretrained:
        return net
    path: StrPath
    preprocess = _INCEPTION if name == "inceptionv3" else _GLUON
    if isinstance(pretrained, str):
        path = store_file(name, _tagged_sha1(name, pretrained), root)
    else:
        path = get_model_file(name, root)
        preprocess = _TIMM if name in TIMM_SHA256 else preprocess
    try:
        net.load_parameters(path, ctx)
    except CheckpointError as error:
        raise CheckpointError(
            f"The pretrained weights of {name} do not fit a model with these options. For other classes, "
            f"load the model as it is and replace its last layer. {error}"
        ) from None
    return describe(net, imagenet_classes(), preprocess)


def _tagged_sha1(name: str, tag: str) -> str:
    known = {table[name][:8]: table[name] for table in (MXNET_SHA1, GLUONCV_SHA1) if name in table}
    if tag not in known:
        choices = " or ".join(map(repr, [True, *known]))
        raise ArgumentError(f"{name} expects pretrained to be {choices}, but got {tag!r}.")
    return known[tag]
