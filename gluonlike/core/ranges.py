"""Checks on the values in arrays. The host reports at once, and a GPU at the next synchronisation."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.cupy_loader import load_cupy
from gluonlike.core.range_flags import raise_flag
from gluonlike.core.types import FLOAT64, Array


class DeferredCheck(NamedTuple):
    """A warning or an error. If there is a `rest`, the offending value stands between it and `text`."""

    category: type[Exception]
    text: str
    rest: str = ""

    def __call__(self, value: float) -> None:
        message = f"{self.text} {value:.15g}{self.rest}" if self.rest else self.text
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
