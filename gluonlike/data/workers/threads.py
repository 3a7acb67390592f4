"""Workers that are threads."""

import queue
import threading

from gluonlike.core import rng
from gluonlike.data.workers.base import POLL_SECONDS, Outcome, Recipe, Task


class ThreadWorker:
    """A daemon thread. Those of `concurrent.futures` would keep a stuck program from ending."""

    def __init__(self, recipe: Recipe, number: int) -> None:
        self.name = f"DataLoader thread {number}"
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        self._is_stopped = False
        self._thread = threading.Thread(target=self._serve, args=(recipe,), name=self.name, daemon=True)
        self._thread.start()

    def submit(self, task: Task | None) -> None:
        self._tasks.put(task)

    def outcome(self) -> Outcome | None:
        try:
            return self._outcomes.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None

    def check_alive(self) -> None:
        """A thread hands over whatever it raises, so it cannot die unseen."""

    def stop(self, patience: float) -> None:
        self._is_stopped = True
        self._tasks.put(None)
        if self._thread is not threading.current_thread():  # The garbage collector runs on any thread.
            self._thread.join(patience)

    def _serve(self, recipe: Recipe) -> None:
        while (task := self._tasks.get()) is not None and not self._is_stopped:
            try:
                with rng.own_stream(task.seed):
                    self._outcomes.put(Outcome(recipe.make(task.indices)))
            except BaseException as error:
                self._outcomes.put(Outcome(error=error))
