"""Iterators over other iterators, and over a DataLoader."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.io.base import DataBatch, DataDesc, WholeBatchIter
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.checks import check_count

Renamings = Sequence[Mapping[str, str]] | None


class ResizeIter(WholeBatchIter):
    """Passes of `size` batches from `data_iter`, which is reset whenever it runs out.

    Without `reset_internal`, a pass continues where the one before stopped.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        check_count("size", size, minimum=0)
        super().__init__(data_iter.batch_size)
        self.data_iter = data_iter
        self.size = size
        self.reset_internal = reset_internal
        self.cur = 0
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def _advance(self) -> DataBatch | None:
        if self.cur == self.size:
            return None
        self.cur += 1
        if (batch := _next_of(self.data_iter)) is None:
            self.data_iter.reset()
            if (batch := _next_of(self.data_iter)) is None:
                raise ArgumentError("ResizeIter cannot repeat an iterator that gives no batch.")
        return batch


class PrefetchingIter(WholeBatchIter):
    """Joins the batches of one or more `iters`, each of which runs one batch ahead in a thread.

    `rename_data` and `rename_label` have a dict for each iterator, from its names to new ones.
    """

    def __init__(self, iters: Any, rename_data: Renamings = None, rename_label: Renamings = None) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        self.n_iter = len(self.iters)
        if not self.iters or any(len(names) != self.n_iter for names in (rename_data, rename_label) if names):
            raise ArgumentError(
                "PrefetchingIter needs one or more iterators, and to rename, a dict for each."
            )
        self.rename_data = rename_data
        self.rename_label = rename_label
        first = self.provide_data[0]
        super().__init__(first.shape[max(0, DataDesc.get_batch_axis(first.layout))])
        self._threads = futures.ThreadPoolExecutor(self.n_iter, "PrefetchingIter")
        self._fetch()

    @property
    def provide_data(self) -> list[DataDesc]:
        return _renamed([source.provide_data for source in self.iters], self.rename_data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return _renamed([source.provide_label for source in self.iters], self.rename_label)

    def reset(self) -> None:
        futures.wait(self._coming)
        for source in self.iters:
            source.reset()
        self._fetch()

    def _fetch(self) -> None:
        self._coming = [self._threads.submit(_next_of, source) for source in self.iters]

    def _advance(self) -> DataBatch | None:
        parts = [part for future in self._coming if (part := future.result()) is not None]
        if not parts:
            return None
        if len(parts) < self.n_iter or len({part.pad for part in parts}) > 1:
            raise ShapeError("PrefetchingIter needs iterators with the same number of samples and batches.")
        data = [array for part in parts for array in part.data]
        label = [array for part in parts for array in part.label or ()]
        first = parts[0]
        batch = DataBatch(
            data, label, first.pad, first.index, first.bucket_key, self.provide_data, self.provide_label
        )
        self._fetch()
        return batch


class DataLoaderIter(WholeBatchIter):
    """A loader of (data, label) pairs as a `DataIter` of `dtype`. A short batch is filled with zeros."""

    def __init__(
        self,
        loader: Iterable[Any],
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
    ) -> None:
        self._loader = loader
        self.dtype = dtype
        pairs = iter(loader)
        if (first := next(pairs, None)) is None:
            raise ArgumentError("DataLoaderIter needs a loader with at least one batch.")
        data, label = first
        super().__init__(len(data))
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self._pairs: Iterator[Any] = itertools.chain([first], pairs)

    def reset(self) -> None:
        self._pairs = iter(self._loader)

    def _advance(self) -> DataBatch | None:
        if (pair := next(self._pairs, None)) is None:
            return None
        pad = self.batch_size - len(pair[0])
        if pad < 0:
            raise ShapeError(f"A batch has {len(pair[0])} samples, but the first had only {self.batch_size}.")
        data, label = (self._filled(array.astype(self.dtype), pad) for array in pair)
        return DataBatch([data], [label], pad)

    def _filled(self, array: Any, pad: int) -> Any:
        if not pad:
            return array
        widths = [(0, pad)] + [(0, 0)] * (array.ndim - 1)
        return nd.array(np.pad(array.asnumpy(), widths), array.context, self.dtype)


def _next_of(source: Any) -> DataBatch | None:
    # Users' iterators often define `next` and no `__next__`.
    try:
        batch: DataBatch = source.next()
    except StopIteration:
        return None
    return batch


def _renamed(descriptions: list[Any], renamings: Renamings) -> list[DataDesc]:
    renamed = []
    for number, described in enumerate(descriptions):
        names = renamings[number] if renamings else {}
        for old in described or ():
            old = old if isinstance(old, DataDesc) else DataDesc(*old)
            renamed.append(DataDesc(names.get(old.name, old.name), old.shape, old.dtype, old.layout))
    return renamed
