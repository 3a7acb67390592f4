"""`.lst` files: a line for each image, with its id, its labels and its file's name, separated by tabs."""

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gluonlike.core.types import Array
from gluonlike.data.text.reading import numbered_lines
from gluonlike.errors import FormatError
from gluonlike.support.files import StrPath

_NUMBER = re.compile(r'"?[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"?')
_WHOLE = re.compile(r"[-+]?\d+(\.0*)?")
_LARGEST = float(np.finfo(np.float32).max)


class ListedImage(NamedTuple):
    line: int
    id: int
    label: Array
    name: str


def read_image_list(path: StrPath, label_width: int | None = None) -> Iterator[ListedImage]:
    """With `label_width`, only that many labels are read from a line, and it needs no name."""
    is_empty = True
    for number, line in numbered_lines(path):
        if line.isspace() or line.lstrip().startswith("#"):
            continue
        try:
            listed = ListedImage(number, *_parse(line.strip(), label_width))
        except (ValueError, csv.Error) as error:
            raise _error(
                path,
                f"line {number:,} ({line.strip()!r:.60}): {error}. Write an id, the labels with a decimal "
                "point, and a file's name, with tabs between them and no header",
            ) from None
        is_empty = False
        yield listed
    if is_empty:
        raise _error(path, "it lists no images")


def labels_by_id(path: StrPath, label_width: int | None = None) -> dict[int, Array]:
    """The labels that replace those of records."""
    first: dict[int, ListedImage] = {}
    for listed in read_image_list(path, label_width):
        earlier = first.setdefault(listed.id, listed)
        if not np.array_equal(earlier.label, listed.label, equal_nan=True):
            raise _error(
                path, f"lines {earlier.line:,} and {listed.line:,} give the id {listed.id} two labels"
            )
    return {key: listed.label for key, listed in first.items()}


def find_listed_file(root: StrPath, name: str) -> Path:
    """The path of `name`, which Windows may have listed with backslashes, and macOS with separate accents."""
    portable = name.replace("\\", "/")
    spellings = [name, unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)]
    # Through bytes, for a locale that cannot spell the name.
    paths = [Path(root, os.fsdecode(each.encode(errors="surrogateescape"))) for each in spellings]
    return next(filter(Path.exists, [Path(root, name), *paths]), paths[0])


def _parse(line: str, width: int | None) -> tuple[int, Array, str]:
    key, *cells = (cell.strip() for cell in _cells(line))
    # Spreadsheets write 7.0 for 7.
    if not _WHOLE.fullmatch(key):
        raise ValueError(f"the id {key!r:.30} is no whole number")
    values = cells[:width] if width else cells[:-1]
    if len(values) < (width or 1):
        raise ValueError(
            f"it has fewer than {width} labels" if width else "it lacks a label or a file's name"
        )
    return int(key.partition(".")[0]), np.array([_label(cell) for cell in values]), cells[-1]


def _cells(line: str) -> list[str]:
    if "\t" in line:
        return next(csv.reader([line], delimiter="\t", skipinitialspace=True))
    # Editors turn tabs into spaces. The name, which may have some of its own, is what follows the numbers.
    numbers = list(itertools.takewhile(_NUMBER.fullmatch, line.split()[:-1]))
    return [cell.strip('"') for cell in line.split(None, max(len(numbers), 1))]


def _label(cell: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        raise ValueError(f"the label {cell!r:.30} is no number" if cell else "a cell is empty") from None
    if abs(value) > _LARGEST:
        raise ValueError(f"float32 cannot hold {cell}")
    return value


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read the image list '{os.fspath(path)}': {fault}.")
