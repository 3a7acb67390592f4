"""Samplers choose which items of a dataset are read, and in what order."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, Generic, Protocol, TypeVar

from gluonlike.core import rng
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_choice, check_count

Drawn = TypeVar("Drawn", covariant=True)


class Indexable(Sized, Protocol):
    """Anything with a length and numbered items: a dataset, a list, an array."""

    def __getitem__(self, index: int, /) -> Any: ...


class SizedIterable(Sized, Iterable[Drawn], Protocol[Drawn]):
    """Anything that can stand in for a sampler, such as a list of indices."""


class Sampler(Generic[Drawn]):
    """Base of samplers. A subclass defines `__iter__` and `__len__`."""

    def __iter__(self) -> Iterator[Drawn]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")


class SequentialSampler(Sampler[int]):
    """`length` consecutive indices, beginning with `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        check_count("length", length, minimum=0)
        self._indices = range(start, start + length)

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class RandomSampler(Sampler[int]):
    """Every index below `length`, in a new order on each pass. `random.seed` fixes the orders."""

    def __init__(self, length: int) -> None:
        check_count("length", length, minimum=0)
        self._length = length

    def __iter__(self) -> Iterator[int]:
        return map(int, rng.numpy_generator().permutation(self._length))

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler[int]):
    """The indices of the items for which `fn(item)` is true. Each item is tested once, at construction."""

    def __init__(self, fn: Callable[[Any], object], dataset: Indexable) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class IntervalSampler(Sampler[int]):
    """Indices `interval` apart: 0, 3, 6, and then with `rollover` 1, 4, 7 and 2, 5, 8."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        check_count("length", length)
        check_count("interval", interval)
        if interval > length:
            raise ArgumentError(f"interval cannot exceed length, but got {interval} and {length}.")
        self._length = length
        self._interval = interval
        self._rollover = rollover

    def __iter__(self) -> Iterator[int]:
        for first in range(self._interval if self._rollover else 1):
            yield from range(first, self._length, self._interval)

    def __len__(self) -> int:
        return self._length if self._rollover else len(range(0, self._length, self._interval))


class BatchSampler(Sampler[list[int]]):
    """Groups another sampler's indices into lists of `batch_size`.

    `last_batch` decides about a short final list: "keep" it, "discard" it, or let it "rollover" into
    the start of the next pass.
    """

    def __init__(self, sampler: SizedIterable[int], batch_size: int, last_batch: str = "keep") -> None:
        check_count("batch_size", batch_size)
        check_choice("last_batch", last_batch, ("keep", "discard", "rollover"))
        self._sampler = sampler
        self._batch_size = batch_size
        self._last_batch = last_batch
        self._left_over: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        batch, self._left_over = self._left_over, []
        for index in self._sampler:
            batch.append(index)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if self._last_batch == "rollover":
            self._left_over = batch
        elif self._last_batch == "keep" and batch:
            yield batch

    def __len__(self) -> int:
        full_batches, rest = divmod(len(self._left_over) + len(self._sampler), self._batch_size)
        return full_batches + (1 if rest and self._last_batch == "keep" else 0)
