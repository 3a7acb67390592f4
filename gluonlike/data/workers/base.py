"""What the two kinds of worker have in common."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from gluonlike.data.sampler import Indexable
from gluonlike.errors import WorkerTimeout

POLL_SECONDS = 0.1


class Recipe(NamedTuple):
    """How indices become a batch."""

    dataset: Indexable
    batchify_fn: Callable[[list[Any]], Any]

    def make(self, indices: Iterable[Any]) -> Any:
        return self.batchify_fn([self.dataset[index] for index in indices])


class Task(NamedTuple):
    """Each batch has its own seed, so it does not matter which worker makes it."""

    indices: list[Any]
    seed: int


class Outcome(NamedTuple):
    batch: Any = None
    error: BaseException | None = None


class Worker(Protocol):
    """Does its tasks in the order of their arrival."""

    name: str

    def __init__(self, recipe: Recipe, number: int) -> None: ...

    def submit(self, task: Task | None) -> None:
        """Queue a task. None tells the worker that there are no more."""

    def outcome(self) -> Outcome | None:
        """The next outcome, if it arrives within `POLL_SECONDS`."""

    def check_alive(self) -> None:
        """Raise `WorkerError` if the worker has died."""

    def stop(self, patience: float) -> None:
        """End the worker, after up to `patience` seconds in which it may end by itself."""


def waiting_periods(timeout: float | None, who: str) -> Iterator[None]:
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
