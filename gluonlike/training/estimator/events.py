"""The events of the training loop, and their dispatch to handlers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from gluonlike.errors import ArgumentError

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator


class EventHandler:
    """A handler derives from the class of each event that it wants. Lower priorities are called first."""

    priority: float = 0
    _keeps_state = _saves_states = False


class TrainBegin(EventHandler):
    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called once, before the first epoch."""


class TrainEnd(EventHandler):
    def train_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called once, after the last epoch."""


class EpochBegin(EventHandler):
    def epoch_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called before each pass over the data."""


class EpochEnd(EventHandler):
    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called after each pass over the data. Returning True ends the training."""


class BatchBegin(EventHandler):
    def batch_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called with the keyword `batch`."""


class BatchEnd(EventHandler):
    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`, and with `pred`, `label` and `loss`, which have an item per context.

        Returning True ends the training epoch.
        """


Handlers: TypeAlias = EventHandler | Iterable[EventHandler] | None

_EVENTS = {
    "train_begin": TrainBegin,
    "train_end": TrainEnd,
    "epoch_begin": EpochBegin,
    "epoch_end": EpochEnd,
    "batch_begin": BatchBegin,
    "batch_end": BatchEnd,
}


class EventDispatcher:
    """The `given` handlers, and each of the `defaults` whose class is not among them."""

    def __init__(self, estimator: "Estimator", given: Handlers, defaults: Iterable[EventHandler]) -> None:
        handlers = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
        for handler in handlers:
            if not isinstance(handler, EventHandler):
                raise ArgumentError(
                    f"Expected an event handler, but got {handler!r}. Derive it from EpochEnd or the like."
                )
        handlers += [new for new in defaults if not any(isinstance(old, type(new)) for old in handlers)]
        self.handlers = sorted(handlers, key=lambda handler: handler.priority)
        # A checkpoint holds the counts of early stopping, so it comes after whatever keeps such a state.
        keepers = [index for index, handler in enumerate(self.handlers) if handler._keeps_state]
        before = self.handlers[: max(keepers, default=0) + 1]
        self.handlers[: len(before)] = sorted(before, key=lambda handler: handler._saves_states)
        self._estimator = estimator

    def dispatch(self, event: str, **facts: Any) -> bool:
        """Call every handler of `event`, and return whether any asks to stop."""
        concerned = (handler for handler in self.handlers if isinstance(handler, _EVENTS[event]))
        answers = [getattr(handler, event)(self._estimator, **facts) for handler in concerned]
        return any(answers)


def checked_count(name: str, count: Any) -> int | None:
    """A number of epochs, batches or files, which may be None for none."""
    if count is not None and not (hasattr(count, "__index__") and count > 0):
        raise ArgumentError(f"{name} must be a positive integer or None, but got {count!r}.")
    return None if count is None else int(count)


def is_due(count: int, period: int | None) -> bool:
    return bool(period and count % period == 0)
