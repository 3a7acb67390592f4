"""The sizes for which a converted graph is right.

Code that branches on a symbolic size leaves a guard (see `core.sizes`). The exported model checks the guards
that some size could break, so that it refuses such a size instead of computing something else.
"""

import inspect
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core import sizes
from gluonlike.core.sizes.quantities import Size, SizeScope
from gluonlike.core.types import Array
from gluonlike.formats.onnx import size_forms

_DENSE_UP_TO = 2500
_SWEEP = np.append(np.arange(1.0, _DENSE_UP_TO), np.geomspace(_DENSE_UP_TO, 2**31, 200).round())
"""The values at which a variable is tried."""


class Condition(NamedTuple):
    """`size` must compare with `bound` in the way of `symbol`."""

    size: Size
    symbol: str
    bound: int

    def holds(self, known: dict[int, Any]) -> Array:
        value = size_forms.evaluate(self.size, known, size_forms.with_numpy)
        return {">=": np.greater_equal, "<=": np.less_equal, "!=": np.not_equal}[self.symbol](
            value, self.bound
        )

    def violation(self) -> Any:
        """A size that is 0 where this holds, and 1 elsewhere."""
        return self.size.scope.call(Size, f"0 if {{0}} {self.symbol} {{1}} else 1", self.size, self.bound)


class ExportScope(SizeScope):
    """A scope that leaves out the guards of gluonlike's shortcuts.

    An operator asks whether a size has one special value to save work, as when an axis has length 1. What it
    does otherwise is right for that value too. Users' code makes no such promise, and nor does a test that
    large sizes often meet, such as that for an even number.
    """

    def __init__(self) -> None:
        super().__init__(is_shown_to_users=True)
        self.names: dict[int, str] = {}
        """Of the variables, by their numbers."""
        self._large: dict[int, Any] = {}
        """The quantities, at some large and unrelated values of the variables."""

    def named_variable(self, name: str, example: int) -> Any:
        variable = self.variable(example)
        self.names[variable.number] = name
        self._large[variable.number] = np.random.default_rng(variable.number).uniform(1e4, 1e6, 256).round()
        return variable

    def exclude(self, size: Size, value: int) -> None:
        is_about_order = size.form.startswith("int(") and "!=" not in size.form
        is_common = (size_forms.evaluate(size, self._large, size_forms.with_numpy) == value).any()
        if is_about_order or is_common or not _asking_module().startswith("gluonlike."):
            super().exclude(size, value)

    def forbid(self, size: Any, value: int) -> None:
        """For the operator that does something else when a size has this value."""
        if type(size) is Size:
            super().exclude(size, value)

    def conditions(self) -> list[Condition]:
        found = []
        for size, allowed in self.guards.items():
            bounds = [(">=", allowed.low), ("<=", allowed.high), *(("!=", x) for x in allowed.excluded)]
            found += [Condition(size, symbol, int(x)) for symbol, x in bounds if math.isfinite(x)]
        return found

    def broken_at(self, values: Sequence[int]) -> set[int]:
        """The variables of the guards that fail for these values of the first variables."""
        known = self._point(values)
        broken = (each.size for each in self.conditions() if not each.holds(known))
        return set().union(*map(size_forms.variables_in, broken)) & set(range(len(values)))

    def stuck_at(self, values: Sequence[int]) -> set[int]:
        """The variables that the guards allow no other value."""
        stuck = set()
        for number, value in enumerate(values):
            others = np.append(_SWEEP[value != _SWEEP], [value + 1, 2 * value])
            known, is_allowed = self._point(values) | {number: others}, np.ones(len(others), bool)
            for condition in self.conditions():
                is_allowed &= condition.holds(known)
            stuck |= set() if is_allowed.any() else {number}
        return stuck

    def value_at(self, size: Any, values: Sequence[int]) -> int:
        return int(size_forms.evaluate(size, self._point(values), size_forms.with_numpy))

    def checks(self) -> list[Condition]:
        """The conditions that some size fails, less those that others imply."""
        if not (conditions := self.conditions()):
            return []
        known = self._samples()
        conditions.sort(key=lambda condition: condition.holds(known).sum())
        kept, is_refused = [], np.zeros(len(known[min(self.names)]), bool)
        # Most guards come down to limits on the variables, which are easier to check and to read.
        for condition in [*self._limits(known, conditions), *conditions]:
            fails = ~condition.holds(known)
            # No sweep can be trusted to meet the one value that a guard excludes.
            if (fails & ~is_refused).any() or (condition.symbol == "!=" and condition.bound > 1):
                kept.append(condition)
                is_refused |= fails
        return kept

    def _limits(self, known: dict[int, Any], conditions: Sequence[Condition]) -> Iterator[Condition]:
        """The bounds on each variable that one of the conditions sets, whatever the other variables are."""
        holding = [condition.holds(known) for condition in conditions]
        for number in self.names:
            variable: Any = self.quantities[number]
            allowed = [np.append(known[number][each], variable.example) for each in holding if not each.all()]
            low, high = max(map(np.min, allowed), default=1), min(map(np.max, allowed), default=math.inf)
            for symbol, bound in (">=", low), ("<=", high):
                if bound < _DENSE_UP_TO:
                    yield Condition(variable, symbol, int(bound))

    def _point(self, values: Sequence[int]) -> dict[int, Any]:
        examples = {number: float(self.quantities[number].example) for number in self.names}
        return examples | dict(enumerate(map(float, values)))

    def _samples(self) -> dict[int, Any]:
        """Each variable's sweep, beside others that are 1, huge, as in the example, and random."""
        examples, random = np.array(list(self._point([]).values()))[:, None], np.random.default_rng(0)
        shape = len(examples), len(_SWEEP)
        others: list[Any] = [1, 2**20, examples, random.integers(1, 300, shape)]
        rows = np.arange(len(examples))[:, None]
        sweeps = [np.where(rows == row, _SWEEP, rest) for row, rest in itertools.product(rows, others)]
        return dict(zip(self.names, np.hstack(sweeps), strict=True))


def _asking_module() -> str:
    frame: Any = inspect.currentframe()
    while frame.f_globals.get("__name__", "").startswith((__name__, sizes.__name__)):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__", ""))
