"""The handlers that tell how training goes: log lines, progress bars and TensorBoard."""

import logging
import math
import sys
import time
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from gluonlike.distributed import is_leader
from gluonlike.errors import ArgumentError
from gluonlike.support.files import StrPath
from gluonlike.training.estimator.events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    TrainBegin,
    TrainEnd,
    checked_count,
    is_due,
)
from gluonlike.training.estimator.metrics import Metrics, described, listed, values_of
from gluonlike.training.estimator.steps import ValidationHandler, sample_count
from gluonlike.training.tensorboard import ScalarLog

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs `metrics` to `estimator.logger` after each epoch, and every `log_interval` batches if a number."""

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Metrics = None, priority: float = math.inf
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ArgumentError(
                f"log_interval must be 'epoch' or a number of batches, but got {log_interval!r}."
            )
        self.log_interval, self.metrics, self.priority = log_interval, listed(metrics), priority
        self.batch_index = self.processed_samples = 0
        self.train_start = self.epoch_start = time.perf_counter()

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self.train_start, self.processed_samples = time.perf_counter(), 0
        until = f"epoch {estimator.max_epoch - 1}" if estimator.max_epoch else f"batch {estimator.max_batch}"
        optimizer, devices = (
            type(estimator.trainer.optimizer).__name__,
            ", ".join(map(str, estimator.context)),
        )
        estimator.logger.info(f"Training with {optimizer} on {devices}, to the end of {until}.")

    def epoch_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self.epoch_start, self.batch_index = time.perf_counter(), 0

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.processed_samples += sample_count(kwargs["loss"])
            if self.batch_index % self.log_interval == 0:
                self._log(estimator, f"[Batch {self.batch_index}][Samples {self.processed_samples}]")
        self.batch_index += 1

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self._log(estimator)

    def train_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        seconds = time.perf_counter() - self.train_start
        estimator.logger.info(f"Done after {estimator.current_epoch} epochs and {seconds:.1f} s.")

    def _log(self, estimator: "Estimator", place: str = "") -> None:
        metrics, peers = self.metrics, estimator._peers
        if estimator.current_pass.is_training:
            metrics = peers.for_log(metrics, LoggingHandler)
        elif not place:  # Within a validation, the ranks may have different numbers of batches.
            metrics = peers.for_log(metrics, LoggingHandler, ValidationHandler)
        facts = [f"{time.perf_counter() - self.epoch_start:.2f} s", *described(metrics)]
        if estimator.current_pass.is_training:
            facts.append(f"learning rate: {estimator.trainer.learning_rate:g}")
        estimator.logger.info(f"[Epoch {estimator.current_epoch}]{place} {', '.join(facts)}")


class ProgressHandler(EpochBegin, BatchEnd, EpochEnd):
    """A progress bar for each pass over the data. By default it shows on terminals and in notebooks."""

    priority = -500  # After the metrics are updated, and before anything is logged.

    def __init__(self, show: bool | None = None) -> None:
        self.show = show
        self._bars: list[Any] = []  # Validation comes within a training epoch.

    def epoch_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        show = (sys.stderr.isatty() or "ipykernel" in sys.modules) if self.show is None else self.show
        show = show and is_leader()
        current = estimator.current_pass
        title = f"epoch {estimator.current_epoch}" if current.is_training else "validation"
        self._bars.append(tqdm(desc=title, total=current.length, unit="batch", leave=False) if show else None)

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if (bar := self._bars[-1]) is not None:
            metrics = estimator.train_metrics if estimator.current_pass.is_training else estimator.val_metrics
            bar.set_postfix_str(
                ", ".join(text.partition(" ")[2] for text in described(metrics)), refresh=False
            )
            bar.update()

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if (bar := self._bars.pop()) is not None:
            bar.close()


class TensorBoardHandler(TrainBegin, BatchEnd, EpochEnd, TrainEnd):
    """Writes the metrics, the learning rate and the epoch to `log_dir`. The step counts batches.

    Training metrics, which are means over the epoch so far, go out every `batch_period` batches and after
    each epoch. Validation metrics go out after each validation.
    """

    priority = 1000  # After a checkpoint has been resumed.

    def __init__(self, log_dir: StrPath, batch_period: int | None = 10) -> None:
        self.log_dir = log_dir
        self.batch_period = checked_count("batch_period", batch_period)

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self._log = ScalarLog(self.log_dir, resumed_step=estimator.current_batch) if is_leader() else None
        self._logged_batch, self._evaluations = estimator.current_batch, estimator.evaluation_count

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self._write(estimator, is_due(estimator.current_batch, self.batch_period))

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self._write(estimator, self._logged_batch != estimator.current_batch)

    def train_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if self._log is not None:
            self._log.close()

    def _write(self, estimator: "Estimator", with_training: bool) -> None:
        values: dict[str, float] = {}
        peers = estimator._peers
        if with_training:
            self._logged_batch = estimator.current_batch
            values |= values_of(peers.for_log(estimator.train_metrics, TensorBoardHandler))
            values["training learning_rate"] = estimator.trainer.learning_rate
        if self._evaluations != estimator.evaluation_count:
            self._evaluations = estimator.evaluation_count
            values |= values_of(peers.for_log(estimator.val_metrics, TensorBoardHandler, ValidationHandler))
        if values and self._log is not None:
            tagged = {name.replace(" ", "/", 1): value for name, value in values.items()}
            self._log.write(tagged, estimator.current_batch, estimator.current_epoch)


class ConsoleLines(logging.Handler):
    """Prints records to standard output without tearing a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        if is_leader() or record.levelno > logging.INFO:
            tqdm.write(self.format(record))
