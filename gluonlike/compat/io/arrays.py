"""Batches from arrays in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.io.base import DataDesc, DataIter
from gluonlike.core import rng
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.checks import check_choice, check_count

Named = list[tuple[str, Any]]


class NDArrayIter(DataIter):
    """Batches of `data` and `label`, each an array, a list of arrays, or a dict that is sorted by name.

    NumPy's arrays become float32, and NDArrays keep their types. Samples lie along the "N" of `layout`.
    `last_batch_handle` decides about a short last batch: "pad" it with the first samples, "discard" it, or
    let it "roll_over" into the next pass, whose first batch reports their number as `pad`.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        check_count("batch_size", batch_size)
        check_choice("last_batch_handle", last_batch_handle, ("pad", "discard", "roll_over"))
        if "N" not in layout:
            raise ArgumentError(f"layout needs an 'N' for the samples' axis, but got {layout!r}.")
        super().__init__(batch_size)
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        self.shuffle = shuffle
        self.last_batch_handle = last_batch_handle
        self.layout = layout
        if not self.data:
            raise ArgumentError("NDArrayIter needs at least one array of data.")
        counts = [(name, array.shape[self._axis(array)]) for name, array in self.data + self.label]
        self.num_data = counts[0][1]
        if any(count != self.num_data for _, count in counts):
            raise ShapeError(f"NDArrayIter needs as many samples in each array, but got {counts}.")
        self.data_list = [array for _, array in self.data + self.label]
        self.num_source = len(self.data_list)
        self.hard_reset()

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._described(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._described(self.label)

    def hard_reset(self) -> None:
        """Begin a new pass without the samples that rolled over."""
        self._left_over = np.arange(0)
        self.reset()

    def reset(self) -> None:
        order = rng.numpy_generator().permutation if self.shuffle else np.arange
        self.idx = order(self.num_data)
        self._order = np.concatenate([self._left_over, self.idx])
        self.cursor = -self.batch_size

    def iter_next(self) -> bool:
        self.cursor += self.batch_size
        rest = self._order[self.cursor :]
        if self.last_batch_handle == "roll_over" and self.cursor <= len(self._order):
            self._left_over = rest if len(rest) < self.batch_size else rest[:0]
        return len(rest) >= (1 if self.last_batch_handle == "pad" else self.batch_size)

    def getdata(self) -> list[Any]:
        return self._batch_of(self.data)

    def getlabel(self) -> list[Any]:
        return self._batch_of(self.label)

    def getpad(self) -> int:
        rolled_over = len(self._order) - self.num_data if self.cursor == 0 else 0
        return int(max(rolled_over, self.cursor + self.batch_size - len(self._order)))

    def _batch_of(self, arrays: Named) -> list[Any]:
        if self.cursor < 0:
            raise ArgumentError("NDArrayIter has no current batch yet. Call iter_next() first.")
        samples = self._order.take(np.arange(self.cursor, self.cursor + self.batch_size), mode="wrap")
        return [
            array.take(nd.array(samples, array.context, "int64"), axis=self._axis(array))
            for _, array in arrays
        ]

    def _axis(self, array: Any) -> int:
        axis = DataDesc.get_batch_axis(self.layout)
        return axis if axis < array.ndim else 0  # One label for each sequence has no time axis.

    def _described(self, arrays: Named) -> list[DataDesc]:
        descriptions = []
        for name, array in arrays:
            shape = list(array.shape)
            shape[self._axis(array)] = self.batch_size
            descriptions.append(DataDesc(name, tuple(shape), array.dtype, self.layout))
        return descriptions


def _named(source: Any, name: str) -> Named:
    if isinstance(source, Mapping):
        by_name = dict(source)
    else:
        arrays = [] if source is None else source if isinstance(source, list | tuple) else [source]
        by_name = {f"_{i}_{name}" if len(arrays) > 1 else name: array for i, array in enumerate(arrays)}
    if any(np.isscalar(array) for array in by_name.values()):
        raise ArgumentError(f"A list or a dict for {name!r} holds whole arrays. For samples, pass one array.")
    return [(key, x if isinstance(x, nd.NDArray) else nd.array(x)) for key, x in sorted(by_name.items())]
