"""Statistics of the values inside a symbol, for finding out why it does not train."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from gluonlike import nd
from gluonlike.core.dispatch import as_list
from gluonlike.errors import ArgumentError

__all__ = ["Monitor"]


class Monitor:
    """Every `interval` batches, takes `stat_func` of each array whose name starts with a match of `pattern`.

    Those are the operators' results and gradients, with `monitor_all` their inputs, and then the variables.
    The default statistic is the root mean square. The batches that it watches run without compiling.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[nd.NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        if interval < 1:
            raise ArgumentError(f"Monitor expects an interval of at least 1, but got {interval}.")
        self.interval, self.stat_func, self.re_prog = (
            interval,
            stat_func or _root_mean_square,
            re.compile(pattern),
        )
        self.sort, self.monitor_all = sort, monitor_all
        self.step, self.activated = 0, False
        self.exes: list[Any] = []
        self.queue: list[tuple[int, str, str]] = []

    def install(self, exe: Any) -> None:
        """Watch an executor. For a module, call its `install_monitor`."""
        if exe not in self.exes:
            self.exes.append(exe)
        self._set_active(self.activated)

    def tic(self) -> None:
        """Call this before each batch."""
        if self.step % self.interval == 0:
            self.queue = []
            self._set_active(True)
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Call this after each batch. Returns the batch's number, a name and a statistic, for each array."""
        if not self.activated:
            return []
        self._set_active(False)
        for exe in self.exes:
            for name, array in (exe.arg_dict | exe.aux_dict).items():
                self._observe(name.encode(), array)
        found, self.queue = self.queue, []
        return sorted(found, key=lambda entry: entry[1]) if self.sort else found

    def toc_print(self) -> None:
        """Log what `toc` returns."""
        for entry in self.toc():
            logging.info("Batch: %7d %-30s %s", *entry)

    def _set_active(self, activated: bool) -> None:
        self.activated = activated
        for exe in self.exes:
            exe.set_monitor_callback(self._observe if activated else None, self.monitor_all)

    def _observe(self, encoded_name: bytes, array: nd.NDArray) -> None:
        if self.re_prog.match(name := encoded_name.decode()):
            # As text at once, because a statistic may be the array itself, which the update changes.
            text = "".join(f"{_plain(value)!s}\t" for value in as_list(self.stat_func(array)))
            self.queue.append((self.step, name, text))


def _root_mean_square(array: nd.NDArray) -> Any:
    return nd.norm(array.astype("float32", copy=False)) / math.sqrt(max(array.size, 1))


def _plain(value: Any) -> Any:
    if not isinstance(value, nd.NDArray):
        return value
    return value.asscalar() if value.shape in ((), (1,)) else value.asnumpy()
