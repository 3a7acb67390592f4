"""Sparse batches from files in LibSVM's format."""

import array
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import FileIter, files_at, part_of, sample_shape, warn_of_unknown
from gluonlike.core.types import Array, DType, as_dtype
from gluonlike.data.text.reading import numbered_lines
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from gluonlike.support.files import StrPath

_ENTRY = re.compile(r"\d+:[^\s:]+")
_ENTRIES = re.compile(rf"(?:{_ENTRY.pattern}(?:\s+|$))*+")
_QUERY = re.compile(r"^qid:\d+(?:\s+|$)")


class LibSVMIter(FileIter):
    """`csr` batches from a file, or a folder of them, with lines of `label index:value index:value ...`.

    Indices count from 0, and `data_shape` is the number of columns. With `label_libsvm`, the labels are that
    file's entries, as `csr` of `label_shape` columns. Both are read into memory at once.
    """

    def __init__(
        self,
        *,
        data_libsvm: StrPath,
        data_shape: Any,
        batch_size: int,
        label_libsvm: StrPath | None = "NULL",
        label_shape: Any = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        warn_of_unknown(self, options)
        if (dtype := as_dtype(dtype or "float32")) not in (np.float32, np.float64):
            raise ArgumentError(f"dtype must be float32 or float64, but got {dtype}.")
        width, label_width = _columns("data_shape", data_shape), _columns("label_shape", label_shape)
        label_path = None if label_libsvm == "NULL" else label_libsvm
        if (label_path is None) != (label_width == 1):
            raise ArgumentError(
                "label_libsvm and a label_shape of more than one column go together, but got "
                f"{label_libsvm!r} and {label_shape}. A single label stands first on its line of data_libsvm."
            )
        labels, data = _read_rows(data_libsvm, width, "data_shape", dtype)
        if label_path is not None:
            _, labels = _read_rows(label_path, label_width, "label_shape", dtype)
            if labels.shape[0] != data.shape[0]:
                counts = f"{labels.shape[0]:,} rows, but '{os.fspath(data_libsvm)}' has {data.shape[0]:,}"
                raise _error(label_path, f"it has {counts}")
        part = part_of(data.shape[0], num_parts, part_index)
        self._data, self._labels = (data[part], labels[part]) if num_parts > 1 else (data, labels)
        label = DataDesc(label_name, labels.shape[1:], dtype)
        super().__init__(batch_size, DataDesc(data_name, (width,), dtype), label, round_batch)

    def _order(self) -> Array:
        return np.arange(self._data.shape[0])

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        return zip(map(self._data.__getitem__, batches), map(self._labels.__getitem__, batches), strict=True)


def _columns(name: str, shape: Any) -> int:
    if len(sizes := sample_shape(name, shape)) != 1:
        raise ShapeError(f"{name} must be (columns,), but got {sizes}.")
    return sizes[0]


def _read_rows(path: StrPath, width: int, option: str, dtype: DType) -> tuple[Any, Any]:
    """The first number of each line, and a SciPy matrix of the entries."""
    from scipy.sparse import csr_matrix

    labels: array.array[float] = array.array(dtype.char)
    values: array.array[float] = array.array(dtype.char)
    columns, ends, largest = array.array("q"), array.array("q", [0]), float(np.finfo(dtype).max)
    for file in files_at(path):
        for number, line in numbered_lines(file):
            if not (text := line.partition("#")[0].strip()):
                continue
            try:
                indices, numbers = _parse(text, width, option)
                if any(map(largest.__lt__, map(abs, numbers))):
                    raise ValueError(f"it has a number that {dtype} cannot hold")
            except ValueError as error:
                raise _error(file, f"line {number:,} ({text!r:.60}): {error}") from None
            labels.append(numbers[0])
            values.extend(numbers[1:])
            columns.extend(indices)
            ends.append(len(columns))
    if not labels:
        raise _error(path, "it has no rows")
    matrix = csr_matrix((np.asarray(values), np.asarray(columns), np.asarray(ends)), (len(labels), width))
    matrix.sort_indices()
    return np.asarray(labels), matrix


def _parse(text: str, width: int, option: str) -> tuple[list[int], list[float]]:
    """A line's indices, and its label followed by their values."""
    label, *rest = text.split(None, 1)
    entries = _QUERY.sub("", rest[0]) if rest else ""
    if ":" in label:
        raise ValueError(f"it starts with {label!r:.30}, not with a label alone. {_ADVICE}")
    if not _ENTRIES.fullmatch(entries):
        cell = next(cell for cell in entries.split() if not _ENTRY.fullmatch(cell))
        raise ValueError(f"{cell!r:.30} is not index:value. {_ADVICE}")
    cells = entries.replace(":", " ").split()
    try:
        indices, numbers = list(map(int, cells[::2])), list(map(float, [label, *cells[1::2]]))
    except ValueError as error:
        raise ValueError(f"{error!s:.80}. {_ADVICE}") from None
    if (last := max(indices, default=0)) >= width:
        raise ValueError(
            f"it has the index {last:,}, but {option} is ({width},). Indices count from 0, so a file that "
            "counts from 1 needs one column more"
        )
    if len(set(indices)) < len(indices):
        raise ValueError(f"it has the index {Counter(indices).most_common(1)[0][0]:,} twice")
    return indices, numbers


_ADVICE = "Write lines such as '1 0:0.5 7:2', with spaces between the entries, a decimal point and no header"


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read LibSVM rows from '{os.fspath(path)}': {fault}.")
