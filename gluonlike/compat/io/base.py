"""Batches, their descriptions, and the protocol of iterators."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gluonlike.errors import ArgumentError


class _NameAndShape(NamedTuple):
    name: str
    shape: tuple[int, ...]


class DataDesc(_NameAndShape):
    """One input of a model. It unpacks as `(name, shape)`, and also has a `dtype` and a `layout`."""

    dtype: Any
    layout: str | None

    def __new__(cls, name: str, shape: Any, dtype: Any = np.float32, layout: str | None = "NCHW") -> Self:
        description = super().__new__(cls, name, shape)
        description.dtype, description.layout = dtype, layout
        return description

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The place of "N" in `layout`: 0 without a layout, and -1 if it has none."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Iterable[Any], types: Iterable[Any] | None) -> list["DataDesc"]:
        """Descriptions from pairs of a name and a shape, and pairs of a name and a dtype."""
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


class DataBatch:
    """Lists of `data` and `label` arrays. The last `pad` samples only fill the batch, and do not count."""

    def __init__(
        self,
        data: Sequence[Any] | None,
        label: Sequence[Any] | None = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Sequence[Any] | None = None,
        provide_label: Sequence[Any] | None = None,
    ) -> None:
        for name, arrays in ("data", data), ("label", label):
            if not isinstance(arrays, list | tuple | None):
                kind = type(arrays).__name__
                raise ArgumentError(f"DataBatch takes a list of arrays as {name}, but got {kind}. Write [x].")
        self.data: Any = data
        self.label: Any = label
        self.pad = pad
        self.index = index
        self.bucket_key = bucket_key
        self.provide_data = provide_data
        self.provide_label = provide_label

    def __str__(self) -> str:
        data, label = ([x.shape for x in arrays] if arrays else None for arrays in (self.data, self.label))
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """Base of iterators. One yields batches until the pass ends, and again after `reset`.

    A subclass defines `next`, or else `iter_next` and the getters. It describes its batches with lists of
    `DataDesc` called `provide_data` and `provide_label`.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def reset(self) -> None:
        """Begin a new pass."""

    def next(self) -> DataBatch:
        """The next batch. After the last, this raises StopIteration."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> bool | None:
        """Move to the next batch, and tell whether there is one."""

    def getdata(self) -> Any:
        """The current batch's data."""

    def getlabel(self) -> Any:
        """The current batch's labels."""

    def getindex(self) -> Any:
        """The numbers of the current batch's samples, if they are known."""

    def getpad(self) -> int | None:
        """How many samples at the end of the current batch only fill it."""


class WholeBatchIter(DataIter):
    """Base of iterators that get whole batches, from `_advance`. The getters read `current_batch`."""

    current_batch: DataBatch | None = None

    def _advance(self) -> DataBatch | None:
        raise NotImplementedError

    def iter_next(self) -> bool:
        batch = self._advance()
        if batch is not None:
            self.current_batch = batch
        return batch is not None

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return self._current()

    def getdata(self) -> Any:
        return self._current().data

    def getlabel(self) -> Any:
        return self._current().label

    def getindex(self) -> Any:
        return self._current().index

    def getpad(self) -> int | None:
        return self._current().pad

    def _current(self) -> DataBatch:
        if self.current_batch is None:
            raise ArgumentError(f"{type(self).__name__} has no current batch yet. Call iter_next() first.")
        return self.current_batch
