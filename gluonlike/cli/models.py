"""The `--model` option of the commands on images."""

import argparse
import os
from typing import Any

from gluonlike import model_zoo
from gluonlike.core.context import Context
from gluonlike.formats.model_files import graph_path
from gluonlike.frontend.nd import NDArray


def add_model_option(parser: argparse.ArgumentParser, default: str) -> None:
    meaning = f"a pretrained model, or an exported one's prefix or -symbol.json (default: {default})"
    parser.add_argument("--model", default=default, metavar="NAME", help=meaning)


def load_model(name: str, device: Context) -> Any:
    """The hybridized model that `--model` names, with its `classes` and `preprocess`."""
    if is_checkpoint(name):
        net = model_zoo.pretrained.load_exported(os.path.expanduser(name), device)
    else:
        net = model_zoo.get_model(name, pretrained=True, ctx=device)
    net.hybridize()
    return net


def is_checkpoint(name: str) -> bool:
    """Whether `--model` names files. The zoo's names come first: `./resnet50_v1` is a checkpoint."""
    if name.lower() in model_zoo.get_model_list():
        return False
    return bool(os.path.dirname(name)) or name.endswith(graph_path("")) or os.path.exists(graph_path(name))


def run_model(net: Any, image: NDArray, device: Context) -> Any:
    """The model's output for a batch of this one image."""
    return net(net.preprocess(image).as_in_context(device).expand_dims(0))
