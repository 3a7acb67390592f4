"""Range checks that do not wait for the GPU.

A check raises a flag in device memory, and the next synchronisation reports it.
"""

from typing import Protocol

from gluonlike.core.cupy_loader import load_cupy
from gluonlike.core.locks import ForkSafeLock
from gluonlike.core.types import FLOAT64, Array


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
