"""Range checks on the values in arrays. The host reports at once, and a GPU at the next synchronisation.

A check raises a flag in device memory, and the next synchronisation reports it.
"""

import warnings
from typing import Any, NamedTuple, Protocol

import numpy as np

from gluonlike.core.cupy_loader import load_cupy
from gluonlike.core.types import FLOAT64, Array
from gluonlike.support.locks import ForkSafeLock


class Reporter(Protocol):
    """Warns of, or raises for, an offending value. Equal ones share a flag."""

    def __call__(self, value: float) -> None: ...


_PAGE_LENGTH = 256
"""One transfer reads this many flags."""

_lock = ForkSafeLock()
_flags: dict[tuple[int, Reporter], Array] = {}
_pages: dict[int, list[tuple[Array, list[Reporter]]]] = {}


def flag_for(report: Reporter) -> Array:
    """Two float64 on the current GPU: nonzero once raised, and an offending value. They never move."""
    cupy = load_cupy()
    key = device_id, _ = cupy.cuda.runtime.getDevice(), report
    with _lock:
        if key not in _flags:
            pages = _pages.setdefault(device_id, [])
            if not pages or len(pages[-1][1]) == _PAGE_LENGTH:
                pages.append((cupy.zeros((_PAGE_LENGTH, 2), FLOAT64), []))
            page, reports = pages[-1]
            _flags[key] = page[len(reports)]
            reports.append(report)
        return _flags[key]


def raise_flag(report: Reporter, condition: Array, value: Array) -> None:
    """Report `value` later if `condition` holds. Both are single elements on the current GPU."""
    cupy, flag = load_cupy(), flag_for(report)
    cupy.copyto(flag[1:], value, where=condition & (flag[:1] == 0))
    cupy.copyto(flag[:1], condition, where=condition)


def report() -> None:
    """Lower each raised flag and make its report. Those behind an error wait for the next call."""
    with _lock:
        for pages in _pages.values():
            for page, reports in pages:
                with page.device:
                    flags = page.get()
                    for index in flags[:, 0].nonzero()[0].tolist():
                        page[index] = 0
                        reports[index](float(flags[index, 1]))


def forget() -> None:
    _flags.clear()
    _pages.clear()


class DeferredCheck(NamedTuple):
    """A warning or an error. If there is a `rest`, the offending value stands between it and `text`."""

    category: type[Exception]
    text: str
    rest: str = ""
    sizes: tuple[int, ...] = ()
    """For the `{}` in the texts. They may be symbolic until the check runs."""

    def __call__(self, value: float) -> None:
        message = f"{self.text} {value:.15g}{self.rest}" if self.rest else self.text
        message = message.format(*self.sizes) if self.sizes else message
        if not issubclass(self.category, Warning):
            raise self.category(message)
        warnings.warn(message, self.category, stacklevel=2)

    def unless(self, holds: Array) -> None:
        """Report it if the single element `holds` is false."""
        if not isinstance(holds, np.ndarray | np.generic):
            raise_flag(self, ~holds, holds)
        elif not holds:
            self(0)


class Range(NamedTuple):
    """The values that, once truncated, lie from `low` to `high`, both included. NaN is outside."""

    low: float
    high: float
    report: DeferredCheck

    def holds(self, value: Any) -> Any:
        return (value < self.high + 1) & ((value > self.low - 1) | (value == self.low))

    def check(self, values: Array) -> Any:
        """Report a value outside. Returns whether there is none, as an element on their device."""
        if not values.size:
            return True
        if isinstance(values, np.ndarray):
            # Python's numbers compare exactly, whatever the element type.
            for extreme in values.max().item(), values.min().item():
                if not self.holds(extreme):
                    self.report(extreme)
                    return False
            return True
        largest, smallest = values.max().astype(FLOAT64), values.min().astype(FLOAT64)
        suspect = load_cupy().where(self.holds(largest), smallest, largest)
        is_inside = self.holds(suspect)
        raise_flag(self.report, ~is_inside, suspect)
        return is_inside
