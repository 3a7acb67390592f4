"""What the iterators over files share: passes of full batches, and the handling of their options."""

import dataclasses
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.io.base import DataBatch, DataDesc, WholeBatchIter
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_count
from gluonlike.support.files import StrPath

_TUNING = frozenset({"ctx", "device_id", "prefetch_buffer", "shuffle_chunk_size", "silent", "verbose"})
"""Options that steer MXNet's buffers and logging."""


class FileIter(WholeBatchIter):
    """Batches of one data array and one of labels, over the samples that `_order` lists.

    The last batch is filled from the start of the next pass. With `round_batch`, that pass skips those.
    """

    def __init__(self, batch_size: int, data: DataDesc, label: DataDesc, round_batch: bool) -> None:
        check_count("batch_size", batch_size)
        super().__init__(batch_size)
        self.provide_data, self.provide_label = [_batched(data, batch_size)], [_batched(label, batch_size)]
        self._round_batch = round_batch
        self._rest_of_next_pass: Array = np.arange(0)
        self._is_exhausted = False
        self.reset()

    def _order(self) -> Array:
        """The numbers of the samples for a new pass."""
        raise NotImplementedError

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        """The data and the labels for each row of samples' numbers."""
        raise NotImplementedError

    def reset(self) -> None:
        order = self._rest_of_next_pass
        if not (self._round_batch and self._is_exhausted and len(order)):
            order = self._order()
        self._pad = -len(order) % self.batch_size
        following = self._order() if self._pad else order[:0]
        self._rest_of_next_pass = following[self._pad :]
        self._batches = np.concatenate([order, np.resize(following, self._pad)]).reshape(-1, self.batch_size)
        self._loaded = enumerate(self._load(self._batches))
        self._is_exhausted = False

    def getdata(self) -> Any:
        return super().getdata()[0]

    def getlabel(self) -> Any:
        return super().getlabel()[0]

    def _advance(self) -> DataBatch | None:
        for number, arrays in self._loaded:
            self._is_exhausted = number == len(self._batches) - 1
            data, label = (nd.array(array, dtype=array.dtype) for array in arrays)
            pad = self._pad if self._is_exhausted else 0
            return DataBatch([data], [label], pad, self._batches[number].astype(np.uint64))
        return None


def _batched(sample: DataDesc, batch_size: int) -> DataDesc:
    return DataDesc(sample.name, (batch_size, *sample.shape), np.dtype(sample.dtype).type)


def files_at(path: StrPath) -> list[StrPath]:
    """A file, or those of a folder in the order of their names."""
    return [*sorted(Path(path).glob("[!.]*"))] if os.path.isdir(path) else [path]


def sample_shape(name: str, shape: Any) -> tuple[int, ...]:
    sizes = tuple(np.atleast_1d(shape).tolist())
    for size in sizes:
        check_count(f"Each size in {name}", size)
    return sizes


def part_of(count: int, num_parts: int, part_index: int) -> Array:
    """The numbers in one of `num_parts` consecutive parts of `count` samples."""
    check_count("num_parts", num_parts)
    if part_index not in range(num_parts):
        raise ArgumentError(f"part_index must be 0 to {num_parts - 1}, but got {part_index!r}.")
    return np.arange(count * part_index // num_parts, count * (part_index + 1) // num_parts)


def take_options(kind: Any, options: dict[str, Any]) -> Any:
    """The dataclass `kind`, from the options that it knows, which are removed."""
    names = [field.name for field in dataclasses.fields(kind) if field.name in options]
    return kind(**{name: options.pop(name) for name in names})


def warn_of_unknown(iterator: object, options: Mapping[str, Any]) -> None:
    """MXNet passes over options that it does not know, so working scripts have some."""
    if unknown := sorted(options.keys() - _TUNING):
        message = (
            f"{type(iterator).__name__} has no option {', '.join(unknown)}. As in MXNet, it has no effect."
        )
        warnings.warn(message, stacklevel=3)
