"""Batching sequences of similar length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.data.sampler import Sampler
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_count


class FixedBucketSampler(Sampler[list[int]]):
    """A batch sampler that draws each batch from one bucket of lengths.

    `lengths` has a number for each sample, or a tuple of them, as for a sentence and its translation.
    A sample goes to the smallest bucket whose key is at least its length. The keys are `bucket_keys`, or
    else `num_buckets` even steps up to the longest sample. A bucket's batches have
    `max(batch_size, int(ratio * batch_size * longest key / key))` samples, except its last.
    Without `shuffle` the longest bucket comes first, so that too little memory shows at once.
    """

    def __init__(
        self,
        lengths: Sequence[Any],
        batch_size: int,
        num_buckets: int | None = 10,
        bucket_keys: Sequence[Any] | None = None,
        ratio: float = 0,
        shuffle: bool = False,
    ) -> None:
        check_count("batch_size", batch_size)
        if not ratio >= 0:
            raise ArgumentError(f"ratio cannot be negative, but got {ratio!r}.")
        table = _as_rows("lengths", lengths)
        keys = _even_keys(table, num_buckets) if bucket_keys is None else _as_rows("bucket_keys", bucket_keys)
        keys = keys[np.argsort(keys.sum(axis=1), kind="stable")]
        homes = _assign(table, keys)
        used = np.unique(homes)[::-1]
        widths = np.maximum(keys[used].sum(axis=1), 1).tolist()
        self._members = [np.flatnonzero(homes == bucket) for bucket in used]
        self._batch_sizes = [max(batch_size, int(ratio * batch_size * widths[0] / width)) for width in widths]
        self._shuffle = shuffle

    def __iter__(self) -> Iterator[list[int]]:
        order = rng.numpy_generator().permutation if self._shuffle else np.asarray
        batches = [
            batch
            for members, size in zip(self._members, self._batch_sizes, strict=True)
            for batch in np.split(order(members), range(size, len(members), size))
        ]
        return (batches[place].tolist() for place in order(np.arange(len(batches))))

    def __len__(self) -> int:
        pairs = zip(self._members, self._batch_sizes, strict=True)
        return sum(-(-len(members) // size) for members, size in pairs)


def _as_rows(name: str, values: Sequence[Any]) -> Array:
    fault = f"{name} must be a list of whole numbers from 0 up, or of equally long tuples of them"
    try:
        rows = np.asarray(values)
    except ValueError:
        raise ArgumentError(f"{fault}, but its items differ in length.") from None
    if (
        not rows.size
        or rows.ndim not in (1, 2)
        or rows.dtype.kind not in "iuf"
        or np.any(rows != abs(rows) // 1)
    ):
        raise ArgumentError(f"{fault}, but got {values!r:.60}.")
    return rows.astype(np.int64).reshape(len(rows), -1)


def _even_keys(table: Array, num_buckets: Any) -> Array:
    check_count("num_buckets", num_buckets)
    shortest, longest = table.min(axis=0), table.max(axis=0)
    step = np.maximum(-((shortest - longest - 1) // num_buckets), 1)
    return np.maximum(longest - step * np.arange(num_buckets)[:, None], shortest)


def _assign(table: Array, keys: Array) -> Array:
    """For each row of lengths, the first key that holds it."""
    if keys.shape[1] != table.shape[1]:
        raise ArgumentError(f"Each sample has {table.shape[1]} lengths, but each key has {keys.shape[1]}.")
    homes = np.full(len(table), -1)
    for bucket in reversed(range(len(keys))):
        homes[(table <= keys[bucket]).all(axis=1)] = bucket
    if homes[sample := homes.argmin()] < 0:
        raise ArgumentError(
            f"Sample {sample} has length {table[sample].squeeze()}, which fits no bucket. Add a larger key "
            "to bucket_keys, or filter or cut the long samples."
        )
    return homes
