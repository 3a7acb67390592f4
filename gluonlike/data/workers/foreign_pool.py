"""Batches from a `multiprocessing.Pool` that the caller owns.

This is MXNet's private `_MultiWorkerIter`. GluonCV subclasses it, which fixes the attributes' names.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, Self

from gluonlike.core.context import cpu_pinned
from gluonlike.data.batchify import moved_to
from gluonlike.data.sampler import Indexable, SizedIterable
from gluonlike.data.workers.base import POLL_SECONDS, BatchFetcher, poll_intervals
from gluonlike.data.workers.processes import exit_error
from gluonlike.errors import ArgumentError

_held: list[Indexable] = []


def hold_dataset(dataset: Indexable, active_shape: bool = False, active_array: bool = False) -> None:
    """A pool's initializer: keeps `dataset` in the process, for `make_pickled_batch`."""
    if active_shape or active_array:
        raise ArgumentError("gluonlike has no NumPy mode, so active_shape and active_array must be False.")
    _held[:] = [dataset]


def make_batch(samples: Sequence[int], batchify_fn: Callable[..., Any], dataset: Indexable) -> Any:
    return BatchFetcher(dataset, batchify_fn).fetch(samples)


def make_pickled_batch(
    samples: Sequence[int], batchify_fn: Callable[..., Any], dataset: Indexable | None = None
) -> bytes:
    return pickle.dumps(make_batch(samples, batchify_fn, _held[0] if dataset is None else dataset))


class PoolIterator:
    """Yields `worker_fn(indices, batchify_fn, dataset)` for each list of indices, in order.

    Without a `dataset` the pool's processes are taken to hold their own, and to return pickled batches.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Callable[[list[Any]], Any],
        batch_sampler: SizedIterable[Sequence[int]],
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = make_pickled_batch,
        prefetch: int = 0,
        dataset: Indexable | None = None,
        data_loader: object = None,
        timeout: float | None = 120,
    ) -> None:
        self._worker_pool = worker_pool
        self._batchify_fn = batchify_fn
        self._batch_sampler = batch_sampler
        self._pin_memory = pin_memory
        self._pin_device_id = pin_device_id
        self._worker_fn = worker_fn
        self._dataset = dataset
        self._data_loader = data_loader  # Its pool would end with it.
        self._timeout = timeout
        self._iter = iter(batch_sampler)
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        # A pool replaces a dead process and forgets its task, so the first ones have to be watched.
        self._processes = list(getattr(worker_pool, "_pool", ()))
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self._push_next()
        if self._rcvd_idx == self._sent_idx:
            raise StopIteration
        pending = self._data_buffer.pop(self._rcvd_idx)
        self._rcvd_idx += 1
        self._wait_for(pending)
        batch = pickle.loads(pending.get()) if self._dataset is None else pending.get()
        return moved_to(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    def next(self) -> Any:
        return next(self)

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            arguments = indices, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, arguments)
            self._sent_idx += 1

    def _wait_for(self, pending: Any) -> None:
        for _ in poll_intervals(self._timeout, "The DataLoader's pool"):
            pending.wait(POLL_SECONDS)
            if pending.ready():
                return
            for number, process in enumerate(self._processes):
                if getattr(process, "exitcode", None):
                    raise exit_error(f"DataLoader worker {number} (pid {process.pid})", process.exitcode)
