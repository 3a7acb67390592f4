"""The `--model` option of the commands on images."""

import argparse
import os
import sys
from typing import Any

from gluonlike import model_zoo, nd
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError, DownloadError, DTypeError, ShapeError
from gluonlike.formats.model_files import graph_path
from gluonlike.nd import NDArray
from gluonlike.support.files import settled


def add_model_option(parser: argparse.ArgumentParser, default: str) -> None:
    meaning = f"one of `gluonlike models`, or an export's prefix or -symbol.json (default: {default})"
    parser.add_argument("--model", default=default, metavar="NAME", help=meaning)


def add_weights_option(parser: argparse.ArgumentParser) -> None:
    meaning = "a detector's .params file, or the COCO model's detect.tflite, in place of a download"
    parser.add_argument("--weights", metavar="FILE", help=meaning)


def load_model(name: str, device: Context, weights: str | None = None) -> Any:
    """The hybridized model that `--model` and `--weights` name, with its `classes` and `preprocess`."""
    if weights is not None:
        net = _detector_with(weights, name, device)
    elif is_checkpoint(name):
        return _exported(name, device)
    else:
        net = _pretrained(name, device)
    net.hybridize()
    return net


def _pretrained(name: str, device: Context) -> Any:
    try:
        return model_zoo.get_model(name, pretrained=_source(name.lower()), ctx=device)
    except DownloadError as error:
        if name.lower() in model_zoo.detection.MODELS:
            raise DownloadError(f"{error}\nIf you have its weights, name the file with --weights.") from None
        raise DownloadError(f"{error}\n--model also takes an exported model of your own.") from None


def _source(name: str) -> bool | str:
    """MXNet's store may be gone, so its weights serve only if they are at hand or have no rival."""
    from gluonlike.model_zoo.pretrained.checksums import MXNET_SHA1
    from gluonlike.model_zoo.pretrained.files import has_store_file
    from gluonlike.model_zoo.pretrained.timm import TIMM_WEIGHTS, hub_weights

    if name not in TIMM_WEIGHTS or name not in MXNET_SHA1:
        return True
    if os.environ.get("MXNET_GLUON_REPO") or has_store_file(name, MXNET_SHA1[name]):
        return True
    print(f"{name}: using {hub_weights(name).repository}, as MXNet's weights are not here.", file=sys.stderr)
    return "hub"


def _exported(name: str, device: Context) -> Any:
    """Tried on a blank image, since a block's own errors are worded for the program that calls it."""
    net = model_zoo.pretrained.load_exported(os.path.expanduser(name), device)
    net.hybridize()
    try:
        run_model(net, nd.zeros((1, 1, 3), dtype="uint8"), device)
    except DTypeError:
        raise DTypeError(f"'{name}' does not take float32 images. Use an export of it in float32.") from None
    except ShapeError as error:
        raise ShapeError(
            f"{str(error).splitlines()[0]} The graph of '{name}', its weights and the size in its -meta.json "
            "must belong together."
        ) from None
    return net


def _detector_with(weights: str, name: str, device: Context) -> Any:
    detectors = model_zoo.detection.MODELS
    if is_checkpoint(name):
        raise ArgumentError(f"'{name}' is an exported model, with its own weights. Leave out --weights.")
    if name.lower() not in detectors:
        raise ArgumentError(
            f"--weights is for the detectors {', '.join(detectors)}, but --model is {name!r}."
        )
    net = detectors[name.lower()]()
    model_zoo.detection.load_weights(net, os.path.expanduser(weights), device)
    return net


def is_checkpoint(name: str) -> bool:
    """Whether `--model` names files. The zoo's names come first: `./resnet50_v1` is a checkpoint."""
    if name.lower() in model_zoo.get_model_list():
        return False
    is_path = bool(os.path.dirname(name)) or name.endswith(graph_path(""))
    return is_path or os.path.exists(settled(graph_path(name)))


def run_model(net: Any, image: NDArray, device: Context) -> Any:
    """The model's output for a batch of this one image."""
    return net(net.preprocess(image).as_in_context(device).expand_dims(0))
