"""A graph's plans: one for the first shapes, one for each family of later ones, and when to compile more."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from gluonlike.compiler.plan import Plan
from gluonlike.core.sizes.families import Families, Family, Shapes, Variables
from gluonlike.core.types import ArrayType
from gluonlike.support.lru import LRUCache

PLAN_LIMIT = 64
"""Plans for fixed shapes, and also sizes of families that stay evaluated."""
FREE_COMPILATIONS = 8
"""So many may go by without serving a second size. After that, new sizes run one operator at a time."""
CALLS_BEFORE_COMPILING = 16
"""By then, running a size in that way has cost about as much as compiling for it does."""

Compile: TypeAlias = Callable[[Sequence[ArrayType]], Plan]


class CompileBudget:
    """Whether to compile for a new size. It keeps a function whose sizes never repeat from crawling."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.obstacle = "Each size needs a compilation of its own"
        self._report = report
        self._credit = FREE_COMPILATIONS
        self._uncompiled_calls: Counter[Hashable] = Counter()

    def earn(self, family: Family[Any], variables: Variables) -> None:
        """Note that a compilation has served a call. That pays only if the size was another."""
        if self._credit < FREE_COMPILATIONS and not family.is_example(variables):
            self._credit += 1

    def allows(self, key: Hashable) -> bool:
        if self._credit > 0:
            self._credit -= 1
            return True
        if not self._uncompiled_calls:
            self._report(f"{self.obstacle}, so a new size runs eagerly until it keeps coming.")
        elif len(self._uncompiled_calls) > 16 * PLAN_LIMIT:
            self._uncompiled_calls.clear()
        calls = self._uncompiled_calls[key] = (self._uncompiled_calls[key] + 1) % CALLS_BEFORE_COMPILING
        return calls == 0

    def note_pin(self, family: Family[Any]) -> None:
        if family.scope.pinned_by:
            self.obstacle = f"An exact size is needed by {family.scope.pinned_by}"


class PlanCache:
    def __init__(self, report: Callable[[str], None]) -> None:
        """`report` is told why calls start to run eagerly."""
        self.fixed: LRUCache[Plan] = LRUCache(PLAN_LIMIT)
        self.evaluated: dict[Hashable, Plan] = {}
        self._families: dict[Hashable, Families[Plan]] = {}
        self._budget = CompileBudget(report)

    def plans(self) -> list[Plan]:
        general = [family.compiled for families in list(self._families.values()) for family in families]
        return [*self.fixed.values(), *general]

    def add(
        self, types: tuple[ArrayType, ...], mode: Hashable, compile: Compile, generalizes: bool
    ) -> Plan | None:
        """The plan for a call whose key `(types, mode)` is new, or None if compiling one would not pay."""
        key, shapes = (types, mode), tuple([type.shape for type in types])
        kind = tuple([(len(shape), dtype) for shape, dtype in types]), mode
        if (families := self._families.get(kind)) is None:
            self.fixed.put(key, plan := compile(types))
            self._families[kind] = Families(shapes)
            return plan
        if found := families.find(shapes):
            self._budget.earn(*found)
            return self._evaluate(key, found[0], found[1])
        if not self._budget.allows(key):
            return None
        if generalizes and (family := self._generalize(families, shapes, types, compile)):
            return self._evaluate(key, family, family.variables_of(shapes))
        self.fixed.put(key, plan := compile(types))
        return plan

    def _evaluate(self, key: Hashable, family: Family[Plan], variables: Variables) -> Plan:
        if len(self.evaluated) >= PLAN_LIMIT:
            self.evaluated = {}
        plan = self.evaluated[key] = family.compiled.at(family, variables)
        return plan

    def _generalize(
        self, families: Families[Plan], shapes: Shapes, types: Sequence[ArrayType], compile: Compile
    ) -> Family[Plan] | None:
        if (family := families.propose(shapes)) is None:
            return None
        # If the fault is the caller's, compiling for the very shapes raises it again, with plain numbers.
        try:
            family.compiled = compile(family.types(types))
        except Exception as error:
            self._budget.obstacle = f"Compiling for symbolic sizes raised {error!r}"
            return None
        self._budget.note_pin(family)
        families.add(family)
        return family
