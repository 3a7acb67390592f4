"""One pass over a dataset, with workers that run ahead of the loop."""

import itertools
import os
import time
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from gluonlike.core import rng
from gluonlike.data.workers.base import BatchFetcher, Task, TaskResult, Worker, poll_intervals

_GRACE_SECONDS = 1.0


class Prefetcher:
    """Assigns batches to workers round-robin, and yields them in order. It can be iterated once.

    The workers start at once. They end with the pass, on an error, or when this object is dropped.
    """

    def __init__(
        self,
        fetcher: BatchFetcher,
        batch_sampler: Iterable[Iterable[Any]],
        kind: type[Worker],
        num_workers: int,
        prefetch: int,
        timeout: float | None,
    ) -> None:
        self._timeout = timeout
        self._tasks = _seeded(batch_sampler, rng.next_key())
        self._pending: deque[tuple[Worker, Task]] = deque()
        self._workers: list[Worker] = []
        self.close = weakref.finalize(self, _stop, self._workers, os.getpid(), grace=0)
        try:
            for number in range(num_workers):
                self._workers.append(kind(fetcher, number))
            self._turns = itertools.cycle(self._workers)
            self._submit(prefetch)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Any]:
        try:
            self._submit(1)
            while self._pending:
                yield self._next_batch()
                self._submit(1)
            # Workers that end by themselves flush what they printed.
            for worker in self._workers:
                worker.submit(None)
            _stop(self._workers, os.getpid(), _GRACE_SECONDS)
        finally:
            self.close()

    def _submit(self, count: int) -> None:
        for task in itertools.islice(self._tasks, count):
            worker = next(self._turns)
            worker.submit(task)
            self._pending.append((worker, task))

    def _next_batch(self) -> Any:
        worker, task = self._pending.popleft()
        batch, error = self._wait_for(worker)
        if error is not None:
            error.add_note(f"Raised in {worker.name}, for the batch of samples {task.indices!s:.200}")
            raise error
        return batch

    def _wait_for(self, worker: Worker) -> TaskResult:
        intervals = poll_intervals(self._timeout, worker.name)
        while True:
            next(intervals)
            if (result := worker.result()) is not None:
                return result
            for other in self._workers:
                other.check_alive()


def _seeded(batch_sampler: Iterable[Iterable[Any]], position: int) -> Iterator[Task]:
    for indices in batch_sampler:
        position, seed = rng.advance(position)
        yield Task(list(indices), seed)


def _stop(workers: list[Worker], owner: int, grace: float) -> None:
    deadline = time.monotonic() + grace
    while workers and os.getpid() == owner:  # A forked child must leave its parent's workers alone.
        workers[-1].stop(max(0, deadline - time.monotonic()))
        workers.pop()
