"""Datasets: numbered collections of samples, and views that transform or select them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from gluonlike import nd
from gluonlike.data.sampler import FilterSampler, Indexable
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.checks import check_count


class Dataset:
    """Base of datasets. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        """A dataset of `fn(sample)`, or of `fn(*sample)` where the sample is a tuple.

        `fn` runs at every access, as random augmentation needs. With `lazy=False` it runs once, now.
        """
        transformed = _Transformed(self, fn)
        return transformed if lazy else SimpleDataset(list(transformed))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        """Like `transform`, for the first field of each sample only: the image and not its label."""
        return self.transform(partial(_apply_to_first, fn), lazy)

    def filter(self, fn: Callable[[Any], object]) -> "Dataset":
        """The samples for which `fn(sample)` is true."""
        return self.sample(FilterSampler(fn, self))

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        """The samples that one pass of `sampler` draws, in its order."""
        return _Selected(self, list(sampler))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """Part `index` of `num_shards` consecutive parts. The first parts get the extra samples."""
        check_count("num_shards", num_shards)
        check_count("index", index, minimum=0)
        if index >= num_shards:
            raise ArgumentError(f"index must be below num_shards, but got {index} and {num_shards}.")
        size, extra = divmod(len(self), num_shards)
        start, stop = (part * size + min(part, extra) for part in (index, index + 1))
        return _Selected(self, range(start, stop))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` samples, or all of them if there are fewer or `count` is None."""
        if count is not None:
            check_count("count", count, minimum=0)
        return _Selected(self, range(len(self))[:count])


class SimpleDataset(Dataset):
    """A list or an array, as a dataset."""

    def __init__(self, data: Indexable) -> None:
        self._data = data

    def __getitem__(self, idx: int) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)


class ArrayDataset(Dataset):
    """Sample i is the tuple of item i of each argument, or that item alone if there is one argument."""

    def __init__(self, *args: Indexable) -> None:
        if not args:
            raise ArgumentError("ArrayDataset needs at least one array, list or dataset.")
        lengths = [len(field) for field in args]
        if len(set(lengths)) > 1:
            raise ShapeError(f"ArrayDataset needs arguments of one length, but got lengths {lengths}.")
        self._data = [_with_scalar_items(field) for field in args]

    def __getitem__(self, idx: int) -> Any:
        fields = tuple(field[idx] for field in self._data)
        return fields if len(fields) > 1 else fields[0]

    def __len__(self) -> int:
        return len(self._data[0])


class _Transformed(Dataset):
    def __init__(self, source: Dataset, fn: Callable[..., Any]) -> None:
        self._source = source
        self._fn = fn

    def __getitem__(self, idx: int) -> Any:
        sample = self._source[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def __len__(self) -> int:
        return len(self._source)


class _Selected(Dataset):
    def __init__(self, source: Dataset, indices: Sequence[int]) -> None:
        self._source = source
        self._indices = indices

    def __getitem__(self, idx: int) -> Any:
        return self._source[self._indices[idx]]

    def __len__(self) -> int:
        return len(self._indices)


def _apply_to_first(fn: Callable[[Any], Any], first: Any, *rest: Any) -> Any:
    return (fn(first), *rest) if rest else fn(first)


def _with_scalar_items(field: Indexable) -> Indexable:
    # An item of a 1-D NDArray has shape (1,), which would give a batch of labels the shape (batch, 1).
    return field.asnumpy() if isinstance(field, nd.NDArray) and field.ndim == 1 else field
