"""The files of pretrained classifiers, by the name of the model."""

import os

from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.pretrained.checksums import MXNET_SHA1
from gluonlike.model_zoo.pretrained.files import purge, store_file
from gluonlike.model_zoo.pretrained.timm import TIMM_WEIGHTS, hub_weights
from gluonlike.support.files import StrPath

__all__ = ["get_model_file", "purge", "short_hash"]

# GluonNLP adds its own models to this.
_model_sha1 = MXNET_SHA1


def get_model_file(name: str, root: StrPath | None = None) -> str:
    """The path of a model's `.params` file in `root`. It is downloaded unless it is there intact.

    Without `root`, a file in MXNet's folder is used, and new ones go to gluonlike's cache.
    """
    if is_only_on_hub(name):
        return os.fspath(hub_weights(name).file(root))
    return os.fspath(store_file(name, _sha1(name), root))


def is_only_on_hub(name: str) -> bool:
    """Whether Hugging Face has weights for a model that MXNet's zoo lacks."""
    return name in TIMM_WEIGHTS and name not in _model_sha1


def short_hash(name: str) -> str:
    """The eight digits in the name of a model's file in MXNet's store."""
    return _sha1(name)[:8]


def _sha1(name: str) -> str:
    if name not in _model_sha1:
        raise ArgumentError(
            f"MXNet's store has no pretrained weights for {name!r}. It has {', '.join(_model_sha1)}."
        )
    return _model_sha1[name]
