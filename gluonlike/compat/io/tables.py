"""Batches from files of comma-separated numbers."""

import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import FileIter, sample_shape, warn_of_unknown
from gluonlike.core.errors import FormatError
from gluonlike.core.files import StrPath
from gluonlike.core.types import Array, DType, as_dtype
from gluonlike.data.text.reading import read_blocks


class CSVIter(FileIter):
    """Batches from a CSV file, or a folder of them, with one sample of `data_shape` on each line.

    `label_csv` has the labels, which are zeros without it. Both are read into memory at once.
    """

    def __init__(
        self,
        *,
        data_csv: StrPath,
        data_shape: Any,
        batch_size: int,
        label_csv: StrPath | None = "NULL",
        label_shape: Any = (1,),
        round_batch: bool = True,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        warn_of_unknown(self, options)
        dtype = as_dtype(dtype or "float32")
        data_shape, label_shape = (
            sample_shape("data_shape", data_shape),
            sample_shape("label_shape", label_shape),
        )
        label_shape = () if label_shape == (1,) else label_shape
        self._data = _read_samples(data_csv, data_shape, dtype)
        if label_csv is None or label_csv == "NULL":
            self._labels = np.zeros((len(self._data), *label_shape), dtype)
        else:
            self._labels = _read_samples(label_csv, label_shape, dtype)
            if len(self._labels) != len(self._data):
                counts = f"{len(self._labels):,} rows, but '{os.fspath(data_csv)}' has {len(self._data):,}"
                raise _error(label_csv, f"it has {counts}")
        data, label = DataDesc(data_name, data_shape, dtype), DataDesc(label_name, label_shape, dtype)
        super().__init__(batch_size, data, label, round_batch)

    def _order(self) -> Array:
        return np.arange(len(self._data))

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        return zip(map(self._data.__getitem__, batches), map(self._labels.__getitem__, batches), strict=True)


def numbered_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """The lines of a text file that are not blank, without the space around them."""
    number, unfinished = 0, ""
    for block in itertools.chain(read_blocks(path), "\n"):
        *lines, unfinished = (unfinished + block).split("\n")
        for line in lines:
            number += 1
            if line.strip():
                yield number, line.strip()


def _read_samples(path: StrPath, shape: tuple[int, ...], dtype: DType) -> Array:
    files = sorted(Path(path).glob("[!.]*")) if os.path.isdir(path) else [path]
    tables = [table for file in files if (table := _read_table(file, math.prod(shape), dtype)) is not None]
    if not tables:
        raise _error(path, "it has no rows")
    return (np.concatenate(tables) if len(tables) > 1 else tables[0]).reshape(-1, *shape)


def _read_table(path: StrPath, width: int, dtype: DType) -> Array | None:
    place = ""

    def rows() -> Iterator[str]:
        nonlocal place
        for number, line in numbered_lines(path):
            place = f"line {number:,} ({line!r:.60})"
            if "," not in line:  # Beside another separator, a comma might be a decimal mark.
                line = line.replace(";", ",").replace("\t", ",")
            # Spreadsheets write commas for the empty cells beside and below a table.
            if row := line.rstrip(", \t"):
                if (count := row.count(",") + 1) != width:
                    raise _error(path, f"{place} has {count} cells, but the shape needs {width}. {_ADVICE}")
                yield row

    remaining = rows()
    if (first := next(remaining, None)) is None:
        return None
    try:
        lines = itertools.chain([first], remaining)
        return np.loadtxt(lines, dtype, comments=None, delimiter=",", quotechar='"', ndmin=2)
    except FormatError:
        raise
    except ValueError as error:
        fault = str(error).partition(" at row")[0]
        raise _error(path, f"{place}: {fault:.120}. {_ADVICE}") from None


_ADVICE = "Write only numbers, with commas between them, a decimal point, no header and no empty cells"


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read samples from '{os.fspath(path)}': {fault}.")
