"""Coordinating an estimator's handlers across ranks."""

from collections.abc import Iterable, Sequence

from gluonlike.distributed import Group
from gluonlike.training.estimator.events import EventHandler
from gluonlike.training.metric import EvalMetric

_SETTINGS = "epoch_period", "batch_period", "log_interval", "save_best", "resume_from_checkpoint"


class Peers:
    """The ranks of one `fit`. A program may give a handler to only some, and that one must wait for none."""

    def __init__(self, group: Group, handlers: Sequence[EventHandler] = ()) -> None:
        self.group = group
        own: dict[str, list[object]] = {}
        for handler in handlers:
            for kind in type(handler).__mro__:
                own.setdefault(kind.__qualname__, []).append(_schedule(handler))
        everyones = group.gather(own, "starting to fit")
        self._alike = {name for name in own if all(other.get(name) == own[name] for other in everyones)}

    def group_of(self, *kinds: type[EventHandler]) -> Group:
        """The job if all ranks have such handlers that act at the same moments, or else this rank."""
        return self.group if all(kind.__qualname__ in self._alike for kind in kinds) else Group()

    def for_log(self, metrics: Iterable[EvalMetric], *kinds: type[EventHandler]) -> list[EvalMetric]:
        """`metrics`, pooled if all ranks have the handlers that update and show them."""
        return [each._for_log() for each in metrics] if self.group_of(*kinds).size > 1 else list(metrics)


def _schedule(handler: EventHandler) -> str:
    """When a built-in handler acts, and on how many metrics."""
    settings = [getattr(handler, name, None) for name in _SETTINGS]
    metrics = getattr(handler, "metrics", None)
    return repr([*settings, len(metrics) if isinstance(metrics, list) else None])
