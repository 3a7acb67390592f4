"""What the commands on images share: finding and reading the images, and reporting on each."""

import argparse
import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gluonlike.cli.devices import add_device_option
from gluonlike.errors import FormatError, MXNetError
from gluonlike.image import imread
from gluonlike.nd import NDArray

Finding: TypeAlias = dict[str, Any]
"""One class or object, as `--json` shows it."""

_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".j2k"),
)


@dataclass(frozen=True)
class Failure:
    """A file or a folder that gives no image."""

    path: str
    message: str


def add_image_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `images`, `--json` and `--device`."""
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a file, or a folder to search for images")
    parser.add_argument("--json", action="store_true", help="print a JSON list with an entry for each image")
    add_device_option(parser)


def find_images(paths: Sequence[str]) -> list[str | Failure]:
    """The files among `paths`, and the images below the folders, in order.

    If there is not one, that is an error, so that no model is downloaded for nothing.
    """
    found = [each for path in paths for each in _images_at(path)]
    messages = [each.message for each in found if isinstance(each, Failure)]
    if len(messages) == len(found):
        raise MXNetError(without_controls(" ".join(messages)))
    return found


def report_on_images(
    images: Sequence[str | Failure],
    examine: Callable[[str, NDArray], list[Finding]],
    format_finding: Callable[[Finding], str],
    as_json: bool,
) -> None:
    """Print what `examine(path, image)` finds in each image. If any is unreadable, end in an error."""
    entries: list[dict[str, Any]] = []
    for path in images:
        image = path if isinstance(path, Failure) else read_image(path)
        if isinstance(image, Failure):
            print(f"gluonlike: {without_controls(image.message)}", file=sys.stderr)
            entries.append({"image": image.path, "error": image.message})
            continue
        findings = examine(str(path), image)
        entries.append({"image": path, "results": findings})
        if not as_json:
            _print_lines([str(path), *(f"  {format_finding(finding)}" for finding in findings)])
    if as_json:
        print(json.dumps(entries, indent=1))
    if failed := sum("error" in entry for entry in entries):
        raise MXNetError(f"{failed} of {len(entries)} could not be read.")


def without_controls(text: str) -> str:
    """`text` with escapes for whatever would break a line or steer a terminal."""
    special = "Cc", "Cs", "Zl", "Zp"
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) in special else each for each in text)


def _print_lines(lines: Iterable[str]) -> None:
    print(*map(without_controls, lines), sep="\n")


def _images_at(path: str) -> list[str | Failure]:
    try:
        os.stat(path)
    except OSError as error:
        return [_unreadable(path, error)]
    if not os.path.isdir(path):
        return [path]
    return list(_images_below(path)) or [Failure(path, f"There are no images in '{path}'.")]


def _images_below(folder: str) -> Iterator[str | Failure]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        yield _unreadable(folder, error)
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _images_below(entry.path)
        elif entry.name.lower().endswith(_SUFFIXES):
            yield entry.path


def read_image(path: str) -> NDArray | Failure:
    try:
        image: NDArray = imread(path, as_shown=True)
    except FormatError as error:
        return Failure(path, str(error))
    except OSError as error:
        return _unreadable(path, error)
    return image


def _unreadable(path: str, error: OSError) -> Failure:
    return Failure(path, f"Cannot read '{path}': {error.strerror}.")
