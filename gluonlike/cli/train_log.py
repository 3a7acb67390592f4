"""What `gluonlike train-lm --tensorboard` records."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from gluonlike.model_zoo.language_model.run import BatchReport, EpochReport, TrainingRun
from gluonlike.training.tensorboard import ScalarLog


class TrainingLog:
    """The step counts batches over all epochs, which count from 1. Without `scalars`, it does nothing."""

    def __init__(self, training: TrainingRun, scalars: ScalarLog | None) -> None:
        self._training, self._scalars = training, scalars

    def add_batch(self, report: BatchReport, speed: float) -> None:
        values = {"training/loss": report.loss, "training/tokens_per_second": speed}
        self._write(values, self._training.progress.epochs + 1)

    def add_epoch(self, report: EpochReport) -> None:
        values = {
            "training/perplexity": report.train_perplexity,
            "training/learning_rate": report.learning_rate,
            "validation/perplexity": report.valid_perplexity,
        }
        self._write(values, report.epoch)

    def _write(self, values: dict[str, float], epoch: int) -> None:
        if self._scalars:
            self._scalars.write(values, _step(self._training), epoch)


@contextlib.contextmanager
def open_log(training: TrainingRun, folder: Path | None) -> Iterator[TrainingLog]:
    if folder is None:
        yield TrainingLog(training, None)
    else:
        with contextlib.closing(ScalarLog(folder, _step(training))) as scalars:
            yield TrainingLog(training, scalars)


def _step(training: TrainingRun) -> int:
    return training.progress.epochs * len(training.batches) + training.progress.batches
