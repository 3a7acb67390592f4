"""The handler that saves training, and resumes it."""

import math
import re
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gluonlike.core import rng
from gluonlike.core.errors import MXNetError
from gluonlike.core.files import StrPath
from gluonlike.distributed import is_leader
from gluonlike.formats.model_files import graph_path
from gluonlike.nn import HybridBlock
from gluonlike.training.archive import ArchiveFormat
from gluonlike.training.estimator.events import BatchEnd, EpochEnd, TrainBegin, checked_count, is_due
from gluonlike.training.estimator.metrics import direction, monitored_value
from gluonlike.training.metric import EvalMetric

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator

_PROGRESS_FILE = ArchiveFormat("estimator progress", version=1)


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves `PREFIX-epochEbatchB.params`, `.states` and `.progress` every so many epochs and batches.

    It keeps the last `max_checkpoints` of those that it wrote. With `save_best`, `PREFIX-best.params` and
    `.states` are the checkpoint with the best `monitor`; `mode` is as in `EarlyStoppingHandler`. A
    hybridized network's graph goes to `PREFIX-symbol.json`. `resume_from_checkpoint` continues from the
    latest checkpoint in `model_dir`, if there is one. With `verbose`, each save is logged. In a job of
    several ranks, only rank 0 saves.
    """

    def __init__(
        self,
        model_dir: StrPath,
        model_prefix: str = "model",
        monitor: EvalMetric | None = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int | None = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor, self.save_best = monitor, save_best
        self.epoch_period = checked_count("epoch_period", epoch_period or None)
        self.batch_period = checked_count("batch_period", batch_period or None)
        self.max_checkpoints = checked_count("max_checkpoints", max_checkpoints)
        self.resume_from_checkpoint = resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self._direction = direction(monitor, mode) if save_best else 1
        self.best = -self._direction * math.inf
        self._has_tried_graph = False

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        Path(self.model_dir).mkdir(parents=True, exist_ok=True)
        self.best, self._has_tried_graph = -self._direction * math.inf, False
        if latest := max(self._found(), default=None):
            if self.resume_from_checkpoint:
                self._resume(estimator, *latest)
            elif is_leader():
                warnings.warn(
                    f"'{self.model_dir}' holds {latest[2]} from an earlier run, whose files this run may "
                    "replace. Pass resume_from_checkpoint=True, or another model_prefix.",
                    stacklevel=2,
                )

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_batch, self.batch_period):
            # As in MXNet, the name has this batch's index here, and the count of batches after an epoch.
            self._save(estimator, estimator.current_batch - 1, next_epoch=estimator.current_epoch)

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_epoch + 1, self.epoch_period):
            self._save(estimator, estimator.current_batch, next_epoch=estimator.current_epoch + 1)

    def _path(self, name: str, suffix: str = "") -> Path:
        return Path(self.model_dir, name + suffix)

    def _found(self) -> list[tuple[int, int, str]]:
        """The epoch, batch and name of each whole checkpoint. `.states` is written last."""
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.states")
        matches = filter(None, (pattern.fullmatch(path.name) for path in Path(self.model_dir).iterdir()))
        return [(int(m[2]), int(m[3]), m[1]) for m in matches if self._path(m[1], ".params").exists()]

    def _resume(self, estimator: "Estimator", epoch: int, batch: int, name: str) -> None:
        estimator.net.load_parameters(self._path(name, ".params"), ctx=estimator.context)
        estimator.trainer.load_states(self._path(name, ".states"))
        estimator.current_epoch, estimator.current_batch = epoch + 1, batch
        if (path := self._path(name, ".progress")).exists():  # MXNet writes none.
            progress = _PROGRESS_FILE.read(path)
            estimator.current_epoch, estimator.current_batch = progress["epochs"], progress["batches"]
            rng.set_state(progress["random_state"])
            self.best = progress["best"].get(self._goal(), self.best)
        estimator.logger.info(f"Resuming from {name} at epoch {estimator.current_epoch}.")

    def _goal(self) -> tuple[str, int] | None:
        return (self.monitor.name, self._direction) if self.monitor and self.save_best else None

    def _save(self, estimator: "Estimator", batch: int, next_epoch: int) -> None:
        if not is_leader():
            return
        value = monitored_value(self.monitor) if self.monitor and self.save_best else None
        if value is not None and self._direction * (value - self.best) > 0:
            self.best = value
            self._save_model(estimator, f"{self.model_prefix}-best")
        name = f"{self.model_prefix}-epoch{estimator.current_epoch}batch{batch}"
        progress = {
            "epochs": next_epoch,
            "batches": estimator.current_batch,
            "random_state": rng.get_state(),
            "best": {self._goal(): self.best},
        }
        _PROGRESS_FILE.write(self._path(name, ".progress"), progress)
        self._save_model(estimator, name)
        self.saved_checkpoints = [*(old for old in self.saved_checkpoints if old != name), name]
        while len(self.saved_checkpoints) > (self.max_checkpoints or math.inf):
            oldest = self.saved_checkpoints.pop(0)
            for suffix in ".states", ".params", ".progress":
                self._path(oldest, suffix).unlink(missing_ok=True)
        if not self._has_tried_graph:
            self._has_tried_graph = True
            self._save_graph(estimator)

    def _save_model(self, estimator: "Estimator", name: str) -> None:
        estimator.net.save_parameters(self._path(name, ".params"))
        estimator.trainer.save_states(self._path(name, ".states"))
        if self.verbose:
            estimator.logger.info(f"[Epoch {estimator.current_epoch}] Saved {self._path(name)}.")

    def _save_graph(self, estimator: "Estimator") -> None:
        if not (isinstance(estimator.net, HybridBlock) and estimator.net._active):
            return
        with tempfile.TemporaryDirectory(dir=self.model_dir) as folder:
            try:
                graph, _ = estimator.net.export(Path(folder, "model"))
            except MXNetError as error:
                estimator.logger.warning(f"The checkpoints come without a graph: {error}")
            else:
                Path(graph).replace(graph_path(self._path(self.model_prefix)))
