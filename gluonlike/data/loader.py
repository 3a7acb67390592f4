"""Reading a dataset in batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gluonlike.core.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.data.sampler import BatchSampler, Indexable, RandomSampler, SequentialSampler, SizedIterable
from gluonlike.frontend import nd


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples along a new first axis. Tuples are stacked field by field, and give a list.

    NumPy's dtypes are kept, so Python's ints become int64 and its floats float64.
    """
    if isinstance(data[0], nd.NDArray):
        return nd.stack(*data)
    if isinstance(data[0], tuple):
        if any(not isinstance(sample, tuple) or len(sample) != len(data[0]) for sample in data):
            raise ShapeError(
                f"Cannot batch the samples: the first has {len(data[0])} fields, but not all do."
            )
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    try:
        batch = np.asarray(data)
    except ValueError as error:
        raise ShapeError(
            "Cannot batch samples of different shapes. Pad or crop them, or pass a batchify_fn that does."
        ) from error
    if batch.dtype.kind not in "biuf":
        raise DTypeError(
            f"Cannot batch samples such as {data[0]!r:.60}: they are not numbers. "
            "Convert them with Dataset.transform, or pass a batchify_fn."
        )
    return nd.array(batch, dtype=batch.dtype)


class DataLoader:
    """Iterates over `dataset` in batches of `batch_size`, in the calling process.

    Samples come in order, at random with `shuffle`, or as `sampler` draws them. `last_batch` is as in
    `BatchSampler`. A `batch_sampler`, which yields lists of indices, replaces those four arguments.
    `batchify_fn` turns a list of samples into a batch, and defaults to `default_batchify_fn`.
    """

    def __init__(
        self,
        dataset: Indexable,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: SizedIterable[int] | None = None,
        last_batch: str | None = None,
        batch_sampler: SizedIterable[Sequence[int]] | None = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
    ) -> None:
        if batch_sampler is None:
            if batch_size is None:
                raise ArgumentError("DataLoader needs a batch_size or a batch_sampler.")
            if sampler is None:
                sampler = RandomSampler(len(dataset)) if shuffle else SequentialSampler(len(dataset))
            elif shuffle:
                raise ArgumentError("DataLoader takes shuffle or a sampler, not both: each sets the order.")
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(option is not None for option in (batch_size, sampler, last_batch)):
            raise ArgumentError(
                "A batch_sampler decides the batches alone: leave out batch_size, shuffle, sampler and "
                "last_batch."
            )
        self._dataset = dataset
        self._batch_sampler = batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn

    def __iter__(self) -> Iterator[Any]:
        for indices in self._batch_sampler:
            yield self._batchify_fn([self._dataset[index] for index in indices])

    def __len__(self) -> int:
        return len(self._batch_sampler)
