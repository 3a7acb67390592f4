"""Callbacks for `Module.fit`. They log in MXNet's formats, which people's log parsers expect.

In a job of several ranks, only rank 0 saves and logs.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from gluonlike.compat.model import BatchEndParam, save_checkpoint
from gluonlike.distributed import is_leader
from gluonlike.formats.model_files import ArrayFormat
from gluonlike.support.files import StrPath


def do_checkpoint(prefix: StrPath, period: int = 1, *, format: ArrayFormat = "params") -> Callable[..., None]:
    """An `epoch_end_callback` that saves every `period` epochs, under the number of epochs done."""

    def save(iter_no: int, sym: Any, arg: Any, aux: Any) -> None:
        if (iter_no + 1) % max(int(period), 1) == 0 and is_leader():
            save_checkpoint(prefix, iter_no + 1, sym, arg, aux, format=format)

    return save


def module_checkpoint(
    mod: Any, prefix: StrPath, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """`do_checkpoint` through a module, which can save its optimizer's states too."""

    def save(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(int(period), 1) == 0 and is_leader():
            mod.save_checkpoint(prefix, iter_no + 1, save_optimizer_states=save_optimizer_states)

    return save


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A `batch_end_callback` that logs the metric every `period` batches."""

    def log(param: BatchEndParam) -> None:
        if param.nbatch % period == 0 and param.eval_metric is not None:
            for name, value in param.eval_metric.get_name_value():
                _report("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value)
            if auto_reset:
                param.eval_metric.reset_local()

    return log


class Speedometer:
    """A `batch_end_callback` that logs the speed and the metric every `frequent` batches.

    With `auto_reset`, each line's metric covers only the batches since the line before.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self._since: tuple[int, float] | None = None
        """The batch and the time at which the current measurement began."""

    def __call__(self, param: BatchEndParam) -> None:
        if self._since is not None and param.nbatch > self._since[0]:
            if param.nbatch % self.frequent:
                return
            first, began = self._since
            speed = (param.nbatch - first) * self.batch_size / max(time.perf_counter() - began, 1e-9)
            self._log(param, first, speed)
        self._since = param.nbatch, time.perf_counter()

    def _log(self, param: BatchEndParam, first: int, speed: float) -> None:
        if param.eval_metric is None:
            _report("Iter[%d] Batch [%d]\tSpeed: %.2f samples/sec", param.epoch, param.nbatch, speed)
            return
        values = "".join(f"\t{name}={value:f}" for name, value in param.eval_metric.get_name_value())
        if self.auto_reset:
            param.eval_metric.reset_local()
        span = f"{first if self.auto_reset else 0}-{param.nbatch}"
        _report("Epoch[%d] Batch [%s]\tSpeed: %.2f samples/sec%s", param.epoch, span, speed, values)


class ProgressBar:
    """A `batch_end_callback` that logs a bar of `length` characters, for an epoch of `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = ("=" * round(self.bar_len * param.nbatch / self.total)).ljust(self.bar_len, "-")
        _report("[%s] %d%%\r", bar, math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in param.eval_metric.get_name_value() if param.eval_metric else ():
            _report("Epoch[%d] Validation-%s=%f", param.epoch, name, value)


def _report(message: str, *values: Any) -> None:
    if is_leader():
        logging.info(message, *values, stacklevel=2)
