"""`gluonlike detect`."""

import argparse
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gluonlike import model_zoo
from gluonlike.cli.images import Finding, add_image_arguments, find_images, report_on_images
from gluonlike.cli.models import add_model_option, add_weights_option, is_checkpoint, load_model
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.support.files import atomic_write

SUMMARY = "Print the class, score and box of each object in each image."
EXAMPLE = "gluonlike detect photos/ --out boxes/ --threshold 0.6"

_LONGEST_STEM = 200
"""In bytes. It leaves room for the ending within the usual limit on a file's name."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser, default="ssd_300_mobilenet0.75_coco")
    add_weights_option(parser)
    parser.add_argument("--out", metavar="FOLDER", help="write each image there with labelled boxes")
    least = "the least score to report (default: 0.5)"
    parser.add_argument("--threshold", type=_fraction, default=0.5, metavar="SCORE", help=least)
    add_image_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    detection = model_zoo.detection
    images = find_images(arguments.images)
    net = _load_detector(arguments)
    inputs = [path for path in images if isinstance(path, str)]
    pictures = None if arguments.out is None else _Pictures(Path(arguments.out).expanduser(), inputs)

    def examine(path: str, image: NDArray) -> list[Finding]:
        found = detection.detect(net, image, arguments.threshold, arguments.device)
        if pictures:
            pictures.save(path, detection.draw_detections(image, found))
        return [
            {"class": name, "index": id, "score": round(score, 6), "box": [round(edge, 1) for edge in box]}
            for name, id, score, box in found
        ]

    report_on_images(images, examine, _format, arguments.json)


def _load_detector(arguments: argparse.Namespace) -> Any:
    name, detectors = arguments.model, model_zoo.detection.MODELS
    if not is_checkpoint(name) and name.lower() not in detectors:
        raise ArgumentError(
            f"There is no detector {name!r}. Use {', '.join(detectors)} or an exported model."
        )
    return load_model(name, arguments.device, arguments.weights)


class _Pictures:
    """Writes `STEM-boxes.png`, numbered where that is one of the inputs or this run has written it."""

    def __init__(self, folder: Path, inputs: Iterable[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._taken = folder, set(map(_identity, inputs))

    def save(self, source: str, pixels: Array) -> None:
        from PIL import Image

        stem = os.fsdecode(os.fsencode(Path(source).stem)[:_LONGEST_STEM])
        endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = (self._folder / f"{stem}-boxes{ending}.png" for ending in endings)
        path = next(each for each in paths if _identity(each) not in self._taken)
        self._taken.add(_identity(path))
        with atomic_write(path) as file:
            Image.fromarray(pixels).save(file, "PNG")


def _identity(path: str | Path) -> str:
    return os.path.realpath(path).casefold()  # Some file systems ignore case.


def _format(finding: Finding) -> str:
    return "{:.3f}  {}  ({:.0f}, {:.0f}, {:.0f}, {:.0f})".format(
        finding["score"], finding["class"], *finding["box"]
    )


def _fraction(text: str) -> float:
    try:
        if 0 <= (number := float(text)) <= 1:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, but got {text!r}")
