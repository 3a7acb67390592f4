"""Logging for TensorBoard, through tensorboardX."""

import os
import re
from collections.abc import Mapping
from typing import Any

from gluonlike.support.checks import import_optional
from gluonlike.support.files import StrPath


class ScalarLog:
    """Writes numbers by step into `folder`, and beside them the scalar `epoch`.

    With a `resumed_step`, TensorBoard hides what an interrupted run had logged beyond it.
    """

    def __init__(self, folder: StrPath, resumed_step: int = 0) -> None:
        self.writer = import_optional("tensorboardX", "Logging for TensorBoard").SummaryWriter(
            # Absolute, so that a colon in the name is not taken for a cloud's scheme.
            os.path.abspath(folder),
            purge_step=resumed_step + 1 if resumed_step else None,
            flush_secs=5,
            # The rest of the name is the same for logs that begin in the same second.
            filename_suffix=f".{os.urandom(4).hex()}",
        )
        self._last_step: int | None = None

    def write(self, values: Mapping[str, float], step: int, epoch: int) -> None:
        if step != self._last_step:
            self._last_step = step
            self.writer.add_scalar("epoch", epoch, step)
        for tag, value in values.items():
            self.writer.add_scalar(re.sub(r"[^-/\w.]", "_", tag), value, step)

    def close(self) -> None:
        self.writer.close()


class LogMetricsCallback:
    """A callback for `Module.fit` that logs each metric as `PREFIX-NAME`. The step counts its calls."""

    def __init__(self, logging_dir: StrPath, prefix: str | None = None) -> None:
        self.prefix = prefix
        self._log, self._calls = ScalarLog(logging_dir), 0
        self.summary_writer = self._log.writer

    def __call__(self, param: Any) -> None:
        self._calls += 1
        if param.eval_metric is not None:
            start = "" if self.prefix is None else f"{self.prefix}-"
            values = {start + name: value for name, value in param.eval_metric.get_name_value()}
            self._log.write(values, self._calls, param.epoch)
