"""`gluonlike classify`."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike import model_zoo
from gluonlike.cli.images import Finding, add_image_arguments, find_images, report_on_images
from gluonlike.cli.models import add_model_option, load_model, run_model
from gluonlike.core.types import Array
from gluonlike.errors import MXNetError
from gluonlike.nd import NDArray

SUMMARY = "Print the five likeliest classes of each image."
EXAMPLE = "gluonlike classify cat.jpg photos/ --model resnet18_v1b"

_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser, default="resnet50_v1b")
    add_image_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.model.lower() in model_zoo.detection.MODELS:
        raise MXNetError(f"{arguments.model} is a detector. Use it with `gluonlike detect`.")
    images = find_images(arguments.images)
    net = load_model(arguments.model, arguments.device)

    def classify(path: str, image: NDArray) -> list[Finding]:
        scores = _scores(run_model(net, image, arguments.device), net.classes, arguments.model)
        chances = _probabilities(scores)
        return [
            {"class": net.classes[index], "index": index, "score": round(float(chances[index]), 6)}
            for index in np.argsort(-scores, kind="stable")[:_SHOWN].tolist()
        ]

    report_on_images(images, classify, "{score:.3f}  {class}".format_map, arguments.json)


def _scores(output: Any, classes: Sequence[str], model: str) -> Array:
    if not isinstance(output, NDArray) or output.size != len(classes):
        found = f"the shape {output.shape}" if isinstance(output, NDArray) else f"{len(output)} arrays"
        raise MXNetError(
            f"'{model}' should give a score for each of {len(classes)} classes, but gave {found}."
        )
    scores: Array = output.asnumpy().astype(np.float64).ravel()
    if not np.isfinite(scores).all():
        raise MXNetError(f"'{model}' gave scores that are not finite. Its weights may be damaged.")
    return scores


def _probabilities(scores: Array) -> Array:
    if scores.min() >= 0 and abs(scores.sum() - 1) < 1e-3:  # The model ends in its own softmax.
        return scores
    weights: Array = np.exp(scores - scores.max())
    return weights / float(weights.sum())
