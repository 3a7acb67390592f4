"""Workers that are processes, as their parent sees them."""

import contextlib
import multiprocessing
import pickle
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from gluonlike.data.workers import serving, transport
from gluonlike.data.workers.base import POLL_SECONDS, BatchFetcher, Task, TaskResult
from gluonlike.errors import WorkerError


class ProcessWorker:
    """A process with a pipe of its own, so that its death can block nobody else."""

    def __init__(self, fetcher: BatchFetcher, number: int) -> None:
        context = _context()
        self._connection, child_end = context.Pipe()
        payload = serving.WorkerPayload(fetcher)
        self._process = context.Process(target=serving.serve, args=(payload, child_end), daemon=True)
        try:
            with child_end, _interrupts_deferred(), warnings.catch_warnings():
                # Python warns of a fork beside any thread. The kernels' pool is made to survive one.
                warnings.filterwarnings("ignore", ".* is multi-threaded, use of fork", DeprecationWarning)
                self._process.start()
            payload.send_after(self._connection)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise WorkerError(
                f"Workers that start by {context.get_start_method()!r} need a dataset and a batchify_fn that "
                f"can be pickled: {error}. Define functions at the top of a module, or pass thread_pool=True."
            ) from error
        except KeyboardInterrupt:
            if self._process.pid is not None:
                self.stop(grace=0)
            raise
        self.name = f"DataLoader worker {number} (pid {self._process.pid})"

    def submit(self, task: Task | None) -> None:
        with contextlib.suppress(ConnectionError):  # A death is reported once its batch is due.
            self._connection.send(task)

    def result(self) -> TaskResult | None:
        try:
            if not self._connection.poll(POLL_SECONDS):
                return None
            pickled, buffers = transport.receive(self._connection)
        except (EOFError, OSError) as error:
            self._process.join(1)
            if self._process.exitcode is None:
                raise WorkerError(f"Cannot receive a batch from {self.name}: {error!r}.") from error
            raise exit_error(self.name, self._process.exitcode) from None
        result: TaskResult = pickle.loads(pickled, buffers=buffers)
        return result

    def check_alive(self) -> None:
        if self._process.exitcode is not None:
            raise exit_error(self.name, self._process.exitcode)

    def stop(self, grace: float) -> None:
        self._process.join(grace)
        self._process.kill()
        self._process.join()
        self._process.close()
        self._connection.close()


def exit_error(name: str, exit_code: int) -> WorkerError:
    cause = f"exited with status {exit_code}"
    remedy = "Pass num_workers=0 to debug the dataset."
    if exit_code < 0:
        names = {int(known): known.name for known in signal.Signals}
        cause = f"was killed by {names.get(-exit_code, f'signal {-exit_code}')}"
    if cause.endswith("SIGKILL"):
        remedy = "The system does that when memory runs out: lower num_workers, prefetch or batch_size."
    return WorkerError(f"{name} {cause}. {remedy}")


def _context() -> Any:
    # Old scripts have lambdas for transforms and no `__main__` guard, which only `fork` allows.
    chosen = multiprocessing.get_start_method(allow_none=True)
    # Any library's use of multiprocessing fixes the default, which from Python 3.14 is `forkserver`.
    is_default = chosen in (None, multiprocessing.get_all_start_methods()[0])
    return multiprocessing.get_context("fork" if is_default and sys.platform == "linux" else chosen)


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """A child inherits the mask, which shields it from Ctrl-C until it can ignore that."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
