"""The main loop of a worker process."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import queue
import random
import signal
import threading
import traceback
from multiprocessing.connection import wait
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from gluonlike.core import rng
from gluonlike.core.context import cpu
from gluonlike.core.state import override
from gluonlike.data.workers.base import BatchFetcher, Task, TaskResult
from gluonlike.data.workers.transport import PickledMessage
from gluonlike.errors import WorkerError
from gluonlike.kernels.cpu.thread_pool import shared_pool, thread_count


class WorkerPayload:
    """A worker process's start-up argument. A fork inherits the fetcher; other children get it by pipe.

    As an argument, a large dataset would block `Process.start` for ever if the child died while starting.
    """

    def __init__(self, fetcher: BatchFetcher | None) -> None:
        self.fetcher = fetcher
        self._pickled: memoryview | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Locks and shared values can be pickled only now, while the process starts.
        self._pickled = ForkingPickler.dumps(self.fetcher)
        return WorkerPayload, (None,)

    def send_after(self, connection: Any) -> None:
        if self._pickled is not None:
            with contextlib.suppress(ConnectionError):  # A death is reported once a batch is due.
                connection.send_bytes(self._pickled)


def serve(payload: WorkerPayload, connection: Any) -> None:
    """Answer each task with a message, until None arrives."""
    _initialize_worker()
    fetcher = payload.fetcher or connection.recv()
    tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, tasks), daemon=True).start()
    # A fork inherits the scopes that were open around the loop.
    with cpu(), override(recording=False, training=False, trace=None, random_stream=0):
        while (task := tasks.get()) is not None:
            message = _work(fetcher, task)
            try:
                message.send(connection)
            except ConnectionError:
                return


def _initialize_worker() -> None:
    # Ctrl-C reaches the whole group of processes. The parent reports it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # Collecting would copy the parent's pages, and run its finalizers a second time.
    if thread_count() > 1:
        # The workers fill the cores. The count itself must stay: inherited packed weights depend on it.
        shared_pool().work_alone()


def _listen(connection: Any, tasks: "queue.SimpleQueue[Task | None]") -> None:
    """Take tasks at once, so that the parent never blocks on a full pipe, and die when the parent does."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    try:
        while parent.sentinel not in wait([connection, parent.sentinel]):
            tasks.put(connection.recv())
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _work(fetcher: BatchFetcher, task: Task) -> PickledMessage:
    rng.seed(task.seed)
    random.seed(task.seed)
    np.random.seed(divmod(task.seed, 1 << 32))
    try:
        batch = fetcher.fetch(task.indices)
    except Exception as error:
        return PickledMessage(TaskResult(error=_picklable(error)))
    try:
        return PickledMessage(TaskResult(batch))
    except Exception as error:
        message = (
            f"A batch cannot be sent between processes: {error}. Return arrays, or pass thread_pool=True."
        )
        return PickledMessage(TaskResult(error=WorkerError(message)))


def _picklable(error: Exception) -> Exception:
    """A copy of `error` that survives pickling, with its traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = WorkerError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker:\n{''.join(traceback.format_exception(error)).rstrip()}")
    return copy
