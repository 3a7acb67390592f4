"""Reading a dataset in batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gluonlike.core.context import cpu_pinned
from gluonlike.core.numpy_mode import mode
from gluonlike.data.batchify import default_batchify_fn as default_batchify_fn
from gluonlike.data.batchify import moved_to
from gluonlike.data.sampler import BatchSampler, Indexable, RandomSampler, SequentialSampler, SizedIterable
from gluonlike.data.workers import BatchFetcher, Prefetcher, ProcessWorker, ThreadWorker
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_count


class DataLoader:
    """Iterates over `dataset` in batches of `batch_size`.

    Samples come in order, at random with `shuffle`, or as `sampler` draws them. `last_batch` is as in
    `BatchSampler`. A `batch_sampler`, which yields lists of indices, replaces those four arguments.
    `batchify_fn` turns a list of samples into a batch, and defaults to `default_batchify_fn`.
    `pin_memory` puts batches on `cpu_pinned(pin_device_id)`.

    With `num_workers`, each pass has that many processes, or threads with `thread_pool`. They stay
    `prefetch` batches ahead (by default two each), and have `timeout` seconds for a batch that is due.
    `auto_reload` starts each pass before it is asked for.
    """

    # For loaders that were pickled, and subclasses that were written, before there were workers.
    _num_workers = 0
    _pin_memory = auto_reload = False

    def __init__(
        self,
        dataset: Indexable,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: SizedIterable[int] | None = None,
        last_batch: str | None = None,
        batch_sampler: SizedIterable[Sequence[int]] | None = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float | None = 120,
        auto_reload: bool = False,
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
        check_count("num_workers", max(0, num_workers), minimum=0)
        if timeout is not None and not timeout > 0:
            raise ArgumentError(f"timeout must be a positive number of seconds or None, but got {timeout!r}.")
        self._dataset = dataset
        self._batch_sampler = batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._num_workers = max(0, num_workers)
        self._pin_memory = pin_memory
        self._pin_device_id = pin_device_id
        self._prefetch = 2 * self._num_workers if prefetch is None else max(0, int(prefetch))
        self._thread_pool = thread_pool
        self._timeout = timeout
        self.auto_reload = auto_reload
        self._next_pass: Prefetcher | None = None
        if auto_reload:
            self.refresh()

    def __iter__(self) -> Iterator[Any]:
        for batch in self._batches():
            yield moved_to(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch
        if self.auto_reload and self._next_pass is None:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def refresh(self) -> None:
        """Have the workers begin the next pass now, in place of any that they have begun."""
        self.clean()
        if self._num_workers:
            self._next_pass = self._start_pass()

    def clean(self) -> None:
        """End the workers that `refresh` or `auto_reload` started, and drop their batches."""
        if self._next_pass is not None:
            self._next_pass.close()
            self._next_pass = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_next_pass": None}

    def _batches(self) -> Iterator[Any]:
        if not self._num_workers:
            return (self._batchify_fn([self._dataset[i] for i in indices]) for indices in self._batch_sampler)
        begun, self._next_pass = self._next_pass, None
        return iter(begun or self._start_pass())

    def _start_pass(self) -> Prefetcher:
        fetcher = BatchFetcher(self._dataset, self._batchify_fn, mode.shape, mode.array)
        kind = ThreadWorker if self._thread_pool else ProcessWorker
        return Prefetcher(
            fetcher, self._batch_sampler, kind, self._num_workers, self._prefetch, self._timeout
        )
