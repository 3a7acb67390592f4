"""The interface of DataLoader workers, whether processes or threads."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from gluonlike.core.numpy_mode import mode_scope
from gluonlike.data.sampler import Indexable
from gluonlike.errors import WorkerTimeout

POLL_SECONDS = 0.1


class BatchFetcher(NamedTuple):
    """Fetches the samples at some indices, and collates them into a batch."""

    dataset: Indexable
    batchify_fn: Callable[[list[Any]], Any]
    np_shape: bool = False
    np_array: bool = False

    def fetch(self, indices: Iterable[Any]) -> Any:
        with mode_scope(shape=self.np_shape, array=self.np_array, is_suspended=False):
            return self.batchify_fn([self.dataset[index] for index in indices])


class Task(NamedTuple):
    """A batch's indices and its own seed, so that it does not matter which worker fetches it."""

    indices: list[Any]
    seed: int


class TaskResult(NamedTuple):
    batch: Any = None
    error: BaseException | None = None


class Worker(Protocol):
    """Does its tasks in the order of their arrival."""

    name: str

    def __init__(self, fetcher: BatchFetcher, number: int) -> None: ...

    def submit(self, task: Task | None) -> None:
        """Queue a task. None tells the worker that there are no more."""

    def result(self) -> TaskResult | None:
        """The next result, if it arrives within `POLL_SECONDS`."""

    def check_alive(self) -> None:
        """Raise `WorkerError` if the worker has died."""

    def stop(self, grace: float) -> None:
        """End the worker, after up to `grace` seconds in which it may end by itself."""


def poll_intervals(timeout: float | None, who: str) -> Iterator[None]:
    """Yields once for each wait of `POLL_SECONDS` that fits in `timeout`, and then raises.

    Unlike a deadline, a count does not run out while the program or the machine is suspended.
    """
    waited = 0.0
    while timeout is None or waited < timeout:
        yield
        waited += POLL_SECONDS
    raise WorkerTimeout(
        f"{who} gave no batch within {timeout:g} seconds. If the dataset is that slow, pass a larger "
        "timeout. To see where it is stuck, pass num_workers=0 and press Ctrl-C."
    )
