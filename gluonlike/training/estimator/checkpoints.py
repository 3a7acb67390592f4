"""The handler that saves training, and resumes it."""

import itertools
import math
import os
import re
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gluonlike.core import rng
from gluonlike.distributed import DistributedError, Group, is_leader
from gluonlike.errors import MXNetError
from gluonlike.formats.model_files import graph_path
from gluonlike.nn import HybridBlock
from gluonlike.support.files import StrPath, save_together, settled_names
from gluonlike.training.archive import ArchiveFormat
from gluonlike.training.estimator.events import BatchEnd, EpochEnd, TrainBegin, checked_count, is_due
from gluonlike.training.estimator.metrics import direction, monitored_value
from gluonlike.training.estimator.steps import ValidationHandler
from gluonlike.training.estimator.stopping import EarlyStoppingHandler
from gluonlike.training.metric import EvalMetric

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator

_PROGRESS_FILE = ArchiveFormat("estimator progress", version=1)


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves `PREFIX-epochEbatchB.params`, `.states` and `.progress` every so many epochs and batches.

    It keeps the last `max_checkpoints` of those that it wrote. With `save_best`, `PREFIX-best.params` and
    `.states` are the checkpoint with the best `monitor`; `mode` is as in `EarlyStoppingHandler`. A
    hybridized network's graph goes to `PREFIX-symbol.json`. `resume_from_checkpoint` continues from the
    latest checkpoint in `model_dir`, if there is one. Otherwise the first save moves the files of an
    earlier run to a folder `PREFIX-earlier-N`. With `verbose`, each save is logged. In a job of several
    ranks, only rank 0 saves.
    """

    _saves_states = True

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
        self._has_tried_graph = self._has_resumed = self._knows_best = False

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        Path(self.model_dir).mkdir(parents=True, exist_ok=True)
        self.best, self.saved_checkpoints = -self._direction * math.inf, []
        self._has_tried_graph = self._has_resumed = self._knows_best = False
        if self.resume_from_checkpoint:
            latest = max(self._found(), default=None)
            self._ranks(estimator).agree("resuming", [latest[2] if latest else "no checkpoint"])
            if latest:
                self._require_all_ranks(estimator, "resume_from_checkpoint")
                self._resume(estimator, *latest)
        is_validated_alone = estimator._peers.group_of(ValidationHandler).size == 1
        if self.save_best and not (is_validated_alone and self.monitor in estimator.val_metrics):
            self._require_all_ranks(estimator, "save_best")

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_batch, self.batch_period):
            # As in MXNet, the name has this batch's index here, and the count of batches after an epoch.
            self._save(estimator, estimator.current_batch - 1, next_epoch=estimator.current_epoch)

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_epoch + 1, self.epoch_period):
            self._save(estimator, estimator.current_batch, next_epoch=estimator.current_epoch + 1)

    def _ranks(self, estimator: "Estimator") -> Group:
        return estimator._peers.group_of(CheckpointHandler)

    def _require_all_ranks(self, estimator: "Estimator", option: str) -> None:
        if self._ranks(estimator).size < estimator._peers.group.size:
            raise DistributedError(
                f"CheckpointHandler's {option} involves all ranks, so give the same handler to each. "
                "Only rank 0 writes files."
            )

    def _path(self, name: str, suffix: str = "") -> Path:
        return Path(self.model_dir, name + suffix)

    def _found(self) -> list[tuple[int, int, str]]:
        """The epoch, batch and name of each whole checkpoint. `.states` is written last."""
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.states")
        matches = filter(None, map(pattern.fullmatch, settled_names(self.model_dir)))
        return [(int(m[2]), int(m[3]), m[1]) for m in matches if self._path(m[1], ".params").exists()]

    def _resume(self, estimator: "Estimator", epoch: int, batch: int, name: str) -> None:
        estimator.net.load_parameters(self._path(name, ".params"), ctx=estimator.context)
        estimator.trainer.load_states(self._path(name, ".states"))
        estimator.current_epoch, estimator.current_batch = epoch + 1, batch
        self._has_resumed = True
        if (path := self._path(name, ".progress")).exists():  # MXNet writes none.
            progress = _PROGRESS_FILE.read(path)
            estimator.current_epoch, estimator.current_batch = progress["epochs"], progress["batches"]
            # A rank that the saved job did not have keeps its own seed.
            states = [progress["random_state"], *progress.get("other_random_states", [])]
            if (rank := self._ranks(estimator).rank) < len(states):
                rng.set_state(states[rank])
            self._knows_best = self._goal() in progress["best"]
            self.best = progress["best"].get(self._goal(), self.best)
            for each in _early_stoppers(estimator):
                each.best, each.wait = progress.get("stopping", {}).get(each._goal, (each.best, each.wait))
        estimator.logger.info(f"Resuming from {name} at epoch {estimator.current_epoch}.")

    def _goal(self) -> tuple[str, int] | None:
        return (self.monitor.name, self._direction) if self.monitor and self.save_best else None

    def _save(self, estimator: "Estimator", batch: int, next_epoch: int) -> None:
        ranks = self._ranks(estimator)
        value = monitored_value(self.monitor, ranks) if self.monitor and self.save_best else None
        random_state, *others = ranks.gather(rng.get_state(), "saving a checkpoint")
        is_best = False
        if value is not None and self._direction * (value - self.best) > 0:
            self.best, is_best = value, True
        if not is_leader():
            return
        if not self.saved_checkpoints:
            self._keep_earlier_run()
        name = f"{self.model_prefix}-epoch{estimator.current_epoch}batch{batch}"
        progress = {
            "epochs": next_epoch,
            "batches": estimator.current_batch,
            "random_state": random_state,
            "other_random_states": others,
            "best": {self._goal(): self.best},
            "stopping": {each._goal: (each.best, each.wait) for each in _early_stoppers(estimator)},
        }
        with save_together():
            if is_best:
                self._save_model(estimator, f"{self.model_prefix}-best")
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

    def _keep_earlier_run(self) -> None:
        """Move away the files that this run could replace, or take for its own when it is resumed."""
        if self._has_resumed and (self._knows_best or not self.save_best):
            return
        names = "best" if self._has_resumed else r"(best|epoch\d+batch\d+)"
        pattern = re.compile(rf"{re.escape(self.model_prefix)}-{names}\.(params|states|progress)")
        files = [self._path(name) for name in settled_names(self.model_dir) if pattern.fullmatch(name)]
        graph = Path(graph_path(self._path(self.model_prefix)))
        if not files and (self._has_resumed or not graph.exists()):
            return
        folders = (self._path(f"{self.model_prefix}-earlier-{number}") for number in itertools.count(1))
        (folder := next(each for each in folders if not each.exists())).mkdir()
        if graph.exists():
            shutil.copy(graph, folder)  # An export may need it where it is.
        for path in sorted(files, key=os.path.getmtime):
            shutil.move(path, folder)
        warnings.warn(f"The files of an earlier run are kept in '{folder}'.", stacklevel=2)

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


def _early_stoppers(estimator: "Estimator") -> list[EarlyStoppingHandler]:
    return [each for each in estimator._handlers if isinstance(each, EarlyStoppingHandler)]
