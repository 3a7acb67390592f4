"""Workers that are threads."""

import queue
import threading

from gluonlike.core import rng
from gluonlike.data.workers.base import POLL_SECONDS, BatchFetcher, Task, TaskResult


class ThreadWorker:
    """A daemon thread. Those of `concurrent.futures` would keep a stuck program from ending."""

    def __init__(self, fetcher: BatchFetcher, number: int) -> None:
        self.name = f"DataLoader thread {number}"
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[TaskResult] = queue.SimpleQueue()
        self._is_stopped = False
        self._thread = threading.Thread(target=self._serve, args=(fetcher,), name=self.name, daemon=True)
        self._thread.start()

    def submit(self, task: Task | None) -> None:
        self._tasks.put(task)

    def result(self) -> TaskResult | None:
        try:
            return self._results.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None

    def check_alive(self) -> None:
        """A thread hands over whatever it raises, so it cannot die unseen."""

    def stop(self, grace: float) -> None:
        self._is_stopped = True
        self._tasks.put(None)
        if self._thread is not threading.current_thread():  # The garbage collector runs on any thread.
            self._thread.join(grace)

    def _serve(self, fetcher: BatchFetcher) -> None:
        while (task := self._tasks.get()) is not None and not self._is_stopped:
            try:
                with rng.own_stream(task.seed):
                    self._results.put(TaskResult(fetcher.fetch(task.indices)))
            except BaseException as error:
                self._results.put(TaskResult(error=error))
