"""The training loop."""

import logging
import math
import warnings
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any, NamedTuple

from gluonlike.core.context import Context, current_context, gpu, num_gpus
from gluonlike.distributed import Group
from gluonlike.errors import ArgumentError
from gluonlike.nn import Block
from gluonlike.training.estimator.batch_processor import BatchProcessor
from gluonlike.training.estimator.events import EventDispatcher, EventHandler, Handlers, checked_count
from gluonlike.training.estimator.metrics import Metrics, for_estimator, values_of
from gluonlike.training.estimator.ranks import Peers
from gluonlike.training.estimator.reporting import ConsoleLines, LoggingHandler, ProgressHandler
from gluonlike.training.estimator.steps import GradientUpdateHandler, MetricHandler, ValidationHandler
from gluonlike.training.estimator.stopping import EarlyStoppingHandler, StoppingHandler
from gluonlike.training.trainer import Trainer


class Pass(NamedTuple):
    """A pass over data. `length` is its number of batches, if that is known."""

    is_training: bool
    length: int | None


class Estimator:
    """Trains `net` to lower `loss`, and scores it.

    The loss is added to `train_metrics`, which default to accuracy for softmax cross-entropy. `val_metrics`
    default to copies of those. Parameters that have no values get them from `initializer`. `context` defaults
    to where the parameters are, or else to a GPU if there is one. Validation uses `val_net` and `val_loss`
    if they are given; such a network must share its parameters with `net`.

    Handlers may read `current_epoch`, which counts from 0, and `current_batch`, the batches trained on.
    """

    def __init__(
        self,
        net: Block,
        loss: Block,
        train_metrics: Metrics = None,
        val_metrics: Metrics = None,
        initializer: Any = None,
        trainer: Trainer | None = None,
        context: Context | Sequence[Context] | None = None,
        val_net: Block | None = None,
        val_loss: Block | None = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net = _checked("net", net, Block)
        self.loss = _checked("loss", loss, Block)
        self.val_net = self.net if val_net is None else _checked("val_net", val_net, Block)
        self.val_loss = self.loss if val_loss is None else _checked("val_loss", val_loss, Block)
        self.batch_processor = _checked(
            "batch_processor", batch_processor or BatchProcessor(), BatchProcessor
        )
        self.train_metrics, self.val_metrics = for_estimator(train_metrics, val_metrics, loss)
        self.context = _initialize(net, initializer, context)
        if trainer is None:
            warnings.warn(
                "Estimator got no trainer, so it uses SGD at a learning rate of 0.001.", stacklevel=2
            )
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked("trainer", trainer, Trainer)
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(ConsoleLines())
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self.batch_axis = self.current_epoch = self.current_batch = self.evaluation_count = 0
        self.current_pass = Pass(False, None)
        self._handlers: list[EventHandler] = []
        self._peers = Peers(Group())

    def fit(
        self,
        train_data: Iterable[Any],
        val_data: Iterable[Any] | None = None,
        epochs: int | None = None,
        event_handlers: Handlers = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for a number of `epochs` or of `batches`, and validate on `val_data` after each epoch.

        Handlers for the update, metrics, validation, progress and logging are added to `event_handlers`,
        unless one of that class is among them. The limit includes what a resumed checkpoint had done.
        """
        if (epochs is None) == (batches is None):
            raise ArgumentError(f"fit expects either epochs or batches, but got {epochs} and {batches}.")
        self.max_epoch, self.max_batch = checked_count("epochs", epochs), checked_count("batches", batches)
        self.batch_axis, self.current_epoch, self.current_batch = batch_axis, 0, 0
        defaults: list[EventHandler] = [
            GradientUpdateHandler(),
            MetricHandler(self.train_metrics),
            ProgressHandler(),
            LoggingHandler(metrics=self.train_metrics),
        ]
        if val_data is not None:
            defaults.append(ValidationHandler(val_data, self.evaluate))
        events = EventDispatcher(self, event_handlers, defaults)
        self._handlers, self._peers = (
            events.handlers,
            Peers(self.trainer._exchange.group, events.handlers),
        )
        try:
            self._train(train_data, events)
        finally:  # Afterwards, a rank may evaluate alone.
            self._handlers, self._peers = [], Peers(Group())

    def evaluate(
        self, val_data: Iterable[Any], batch_axis: int = 0, event_handlers: Handlers = None
    ) -> dict[str, float]:
        """Update `val_metrics` in one pass over `val_data`, and return their values by name."""
        defaults = (
            MetricHandler(self.val_metrics),
            ProgressHandler(),
            LoggingHandler(metrics=self.val_metrics),
        )
        events = EventDispatcher(self, event_handlers, defaults)
        for each in self.val_metrics:
            each.reset()
        self._run_pass(val_data, self.batch_processor.evaluate_batch, batch_axis, events, False)
        self.evaluation_count += 1
        return values_of(self.val_metrics)

    def _train(self, data: Iterable[Any], events: EventDispatcher) -> None:
        events.dispatch("train_begin")
        stoppers = (
            each for each in self._handlers if isinstance(each, StoppingHandler | EarlyStoppingHandler)
        )
        stop = any(each._has_stopped(self) for each in stoppers)  # The run that is resumed may have ended.
        while not stop and self.current_epoch < (self.max_epoch or math.inf) and self._has_batches_left():
            stop = self._run_pass(data, self.batch_processor.fit_batch, self.batch_axis, events, True)
            self.current_epoch += 1
        events.dispatch("train_end")

    def _has_batches_left(self) -> bool:
        return self.current_batch < (self.max_batch or math.inf)

    def _run_pass(
        self,
        data: Iterable[Any],
        process: Callable[..., Any],
        batch_axis: int,
        events: EventDispatcher,
        is_training: bool,
    ) -> bool:
        """Whether a handler asks to stop after it."""
        outer, self.current_pass = self.current_pass, Pass(is_training, _length(data))
        try:
            events.dispatch("epoch_begin")
            is_empty = True
            for batch in data:
                is_empty = False
                events.dispatch("batch_begin", batch=batch)
                _, label, pred, loss = process(self, batch, batch_axis)
                self.current_batch += is_training
                stop = events.dispatch("batch_end", batch=batch, pred=pred, label=label, loss=loss)
                if is_training and (stop or not self._has_batches_left()):
                    break
            if is_empty:
                raise ArgumentError(
                    f"{'train' if is_training else 'val'}_data gave no batches. "
                    "Pass a DataLoader or a list: a generator is used up after one epoch."
                )
            return events.dispatch("epoch_end")
        finally:
            self.current_pass = outer


def _checked(name: str, value: Any, kind: type[Any]) -> Any:
    if not isinstance(value, kind):
        raise ArgumentError(f"Estimator expects {name} to be a {kind.__name__}, but got {value!r}.")
    return value


def _length(data: Iterable[Any]) -> int | None:
    try:
        return len(data) if isinstance(data, Sized) else None
    except (TypeError, NotImplementedError):  # A loader whose sampler has no length.
        return None


def _initialize(net: Block, initializer: Any, context: Context | Sequence[Context] | None) -> list[Context]:
    """Initialize the parameters that are not yet, and return the contexts to train on."""
    parameters = list(net.collect_params().values())
    ready = [each for each in parameters if each._data is not None or each._deferred_init]
    if context is None:
        context = ready[0].list_ctx() if ready else gpu() if num_gpus() else current_context()
    contexts = [
        _checked("context", ctx, Context)
        for ctx in (context if isinstance(context, list | tuple) else [context])
    ]
    if len(ready) < len(parameters):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About those that are ready.
            net.initialize(ctx=contexts, **({} if initializer is None else {"init": initializer}))
    elif initializer is not None:
        warnings.warn(
            "The network is initialized already, so the initializer is not used. "
            "To start afresh, call net.initialize(initializer, force_reinit=True).",
            stacklevel=3,
        )
    return contexts
