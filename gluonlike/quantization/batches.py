"""Reading calibration data from iterators, loaders or arrays."""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import Context
from gluonlike.errors import ArgumentError
from gluonlike.support.locks import cached_property

_SAMPLE_BYTES = 1 << 27


class Batches:
    """The first `inputs` arrays of each batch, on `ctx`, up to `limit` examples. It can be read once,
    apart from its `sample`.

    `data` is a `DataIter`, any iterable of batches such as a `DataLoader`, or one batch as an array.
    Where it calls its arrays by the `names` of the inputs, they are taken by name.
    """

    def __init__(
        self, data: Any, inputs: int, limit: int | None, ctx: Context, purpose: str, names: Sequence[str] = ()
    ) -> None:
        if limit is not None and limit < 1:
            raise ArgumentError(f"The number of examples must be positive, but got {limit}.")
        self._inputs, self._limit, self._ctx, self._purpose = inputs, limit, ctx, purpose
        self._names, self._provided = names, provided_names(data)
        if isinstance(data, nd.NDArray | np.ndarray):
            data = [data]
        elif hasattr(data, "reset"):
            data.reset()
        self._count = len(data) if isinstance(data, Sized) and limit is None else None
        batches = (arrays for arrays in map(self._arrays_of, data) if arrays[0].size)
        if (first := next(batches, None)) is None:
            raise ArgumentError(f"The data for {purpose} is empty.")
        self.first, self._batches = first, itertools.chain([first], batches)
        self._unread = self._read()

    @cached_property
    def sample(self) -> list[list[nd.NDArray]]:
        """The first batches, as many as a fixed amount of memory holds."""
        batches, size = [], 0
        for arrays in self._unread:
            batches.append([array.copy() for array in arrays])  # An iterator may use its arrays again.
            if (size := size + sum(array.type.nbytes for array in arrays)) >= _SAMPLE_BYTES:
                break
        return batches

    def __iter__(self) -> Iterator[list[nd.NDArray]]:
        return itertools.chain(self.sample, self._unread)

    def _read(self) -> Iterator[list[nd.NDArray]]:
        from tqdm import tqdm

        seen, unit = 0, "batch" if self._limit is None else "example"
        with tqdm(
            desc=self._purpose, total=self._limit or self._count, unit=unit, leave=False, disable=None
        ) as bar:
            for arrays in self._batches:
                size = len(arrays[0])
                if (
                    self._limit is not None
                    and seen + size > self._limit
                    and all(len(a) == size for a in arrays)
                ):
                    arrays = [array[: self._limit - seen] for array in arrays]
                if not all(np.isfinite(array.asnumpy()).all() for array in arrays):
                    raise ArgumentError(
                        f"The data for {self._purpose} has NaN or infinity in the batch that starts at "
                        f"example {seen}."
                    )
                yield arrays
                seen += size
                bar.update(1 if self._limit is None else len(arrays[0]))
                if self._limit is not None and seen >= self._limit:
                    return

    def _arrays_of(self, batch: Any) -> list[nd.NDArray]:
        is_data_batch = isinstance(getattr(batch, "data", None), list | tuple)
        items = batch.data if is_data_batch else batch
        by_name = dict(zip(self._provided, items, strict=False)) if is_data_batch else items
        if self._names and isinstance(by_name, Mapping) and all(name in by_name for name in self._names):
            items = [by_name[name] for name in self._names]
        arrays = list(itertools.islice(_flattened(items), self._inputs))
        if len(arrays) < self._inputs or not all(isinstance(a, nd.NDArray | np.ndarray) for a in arrays):
            raise ArgumentError(
                f"Each batch of the data for {self._purpose} must start with {self._inputs} arrays, one for "
                f"each input of the model, but one is a {type(batch).__name__} that does not."
            )
        # A DataIter fills its last batch up with examples that it has already given.
        padding = (batch.pad or 0) if is_data_batch else 0
        return [
            nd.array(
                array[: len(array) - padding],
                self._ctx,
                None if isinstance(array, np.ndarray) else array.dtype,
            )
            for array in arrays
        ]


def provided_names(data: Any) -> list[str]:
    """What a `DataIter` calls its arrays. Other data has no names."""
    return [description[0] for description in getattr(data, "provide_data", None) or ()]


def _flattened(batch: Any) -> Iterator[Any]:
    if isinstance(batch, list | tuple | Mapping):
        for item in batch.values() if isinstance(batch, Mapping) else batch:
            yield from _flattened(item)
    else:
        yield batch
