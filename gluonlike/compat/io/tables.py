"""Batches from files of comma-separated numbers."""

import contextlib
import csv
import math
import os
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import FileIter, files_at, sample_shape, warn_of_unknown
from gluonlike.core.types import Array, DType, as_dtype
from gluonlike.data.text.reading import numbered_lines
from gluonlike.errors import FormatError
from gluonlike.support.files import StrPath

_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?![\deE])")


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


def _read_samples(path: StrPath, shape: tuple[int, ...], dtype: DType) -> Array:
    files = files_at(path)
    tables = [table for file in files if (table := _read_table(file, math.prod(shape), dtype)) is not None]
    if not tables:
        raise _error(path, "it has no rows")
    return (np.concatenate(tables) if len(tables) > 1 else tables[0]).reshape(-1, *shape)


def _read_table(path: StrPath, width: int, dtype: DType) -> Array | None:
    values, separator = bytearray(), ""
    for number, line in numbered_lines(path):
        # Beside a semicolon, a comma is a decimal mark.
        separator = separator or next((mark for mark in ";,\t" if mark in line), ",")
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if separator == ";" and dtype.kind != "f" and (match := _THOUSANDS.search(line)):
                raise ValueError(f"the point in {match[0]} may mark thousands")
            values += _sample(cells, width, dtype).tobytes()
        except (ValueError, csv.Error) as error:
            raise _error(path, f"line {number:,} ({line.strip()!r:.60}): {error!s:.120}. {_ADVICE}") from None
    return np.frombuffer(values, dtype) if values else None


def _sample(cells: list[str], width: int, dtype: DType) -> Array:
    # Spreadsheets write the empty cells beside a table.
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    if len(cells) != width:
        raise ValueError(f"it has {len(cells)} cells, but the shape needs {width}")
    with contextlib.suppress(ValueError, ArithmeticError), np.errstate(over="raise"):
        if dtype.kind != "b":  # NumPy takes any text for true.
            return np.array(cells, dtype)
    return np.array([_number(cell.strip(), dtype) for cell in cells], dtype)


def _number(cell: str, dtype: DType) -> float:
    """What NumPy refuses as text: a whole number written as 1.0 or 1e3, or else a fault to be named."""
    try:
        number = Decimal(cell)
    except InvalidOperation:
        raise ValueError(f"{cell!r} is no number" if cell else "a cell is empty") from None
    if dtype.kind == "f":
        if number.is_finite() and number.copy_abs() > float(np.finfo(dtype).max):
            raise ValueError(f"{dtype} cannot hold {cell}")
        return float(number)
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (number.is_finite() and least <= number <= most and number == int(number)):
        raise ValueError(f"{dtype} cannot hold {cell}")
    return int(number)


_ADVICE = "Write only numbers, with commas between them, a decimal point, no header and no empty cells"


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read samples from '{os.fspath(path)}': {fault}.")
