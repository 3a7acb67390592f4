"""Families of shapes: which sizes of a function's inputs vary, and which compiled variant serves a call."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from gluonlike.core.sizes.quantities import SizeScope
from gluonlike.core.sizes.templates import Template, guard_function
from gluonlike.core.types import ArrayType, Shape

Shapes: TypeAlias = tuple[Shape, ...]
Variables: TypeAlias = tuple[int, ...]
_Compiled = TypeVar("_Compiled")

_MOST_VARIANTS = 32


class Family(Generic[_Compiled]):
    """The shapes that one compilation serves: those like `shapes` that pass the guards of `scope`."""

    compiled: _Compiled

    def __init__(self, scope: SizeScope, shapes: Shapes, places: Sequence[tuple[int, int]]) -> None:
        """`places` has the input and the axis from which each variable is read."""
        self.scope, self.shapes, self._places = scope, shapes, places
        self._shapes_at = Template(shapes).at
        self._guards: tuple[int, Callable[..., bool]] = -1, bool

    def types(self, like: Sequence[ArrayType]) -> list[ArrayType]:
        return [ArrayType(shape, type.dtype) for shape, type in zip(self.shapes, like, strict=True)]

    def variables_of(self, shapes: Shapes) -> Variables:
        return tuple([shapes[position][axis] for position, axis in self._places])

    def match(self, shapes: Shapes) -> Variables | None:
        """The variables for these shapes, if they belong to the family."""
        variables = self.variables_of(shapes)
        return variables if self._shapes_at(*variables) == shapes and self.holds(variables) else None

    def is_example(self, variables: Variables) -> bool:
        """Whether these are the sizes that it was compiled from."""
        return all(
            size.example == value for size, value in zip(self.scope.quantities, variables, strict=False)
        )

    def holds(self, variables: Variables) -> bool:
        if self._guards[0] != (revision := self.scope.revision):
            self._guards = revision, guard_function(self.scope)
        try:
            return self._guards[1](*variables)
        except ArithmeticError:  # Only what the guards would have refused divides by zero.
            return False


class Families(Generic[_Compiled]):
    """The families of one function, for inputs that differ in nothing but their sizes."""

    def __init__(self, first: Shapes) -> None:
        self._first = self._previous = first
        self._varying: set[tuple[int, int]] = set()
        self._families: list[Family[_Compiled]] = []
        """The most recently used first. It is replaced and never changed, for the sake of other threads."""

    def __iter__(self) -> Iterator[Family[_Compiled]]:
        return iter(self._families)

    def find(self, shapes: Shapes) -> tuple[Family[_Compiled], Variables] | None:
        for family in (families := self._families):
            if (variables := family.match(shapes)) is not None:
                if family is not families[0]:
                    self.add(family)
                return family, variables
        return None

    def propose(self, shapes: Shapes, is_shown_to_users: bool = False) -> Family[_Compiled] | None:
        """A family around `shapes`, with a variable for each size that has been seen to vary, if any has.

        0 and 1 stay as they are, because so much depends on them. Sizes that have moved in step share one.
        """
        scope, places = SizeScope(is_shown_to_users), []
        by_change: dict[tuple[int, int], Any] = {}

        def symbolic(position: int, axis: int, size: int) -> Any:
            change = size - self._first[position][axis], size - self._previous[position][axis]
            if any(change):
                self._varying.add((position, axis))
            if (position, axis) not in self._varying or size < 2:
                return size
            if change not in by_change:
                by_change[change] = scope.variable(size)
                places.append((position, axis))
            return by_change[change], size

        marked = [
            [symbolic(p, axis, size) for axis, size in enumerate(shape)] for p, shape in enumerate(shapes)
        ]
        # Only now, as the variables must be the scope's first quantities.
        general = tuple(
            tuple(
                each[0] + (each[1] - each[0].example) if isinstance(each, tuple) else each for each in shape
            )
            for shape in marked
        )
        for variable in by_change.values():
            scope.restrict(variable, low=2)
        self._previous = shapes
        return Family(scope, general, places) if places else None

    def add(self, family: Family[_Compiled]) -> None:
        others = [each for each in self._families if each is not family]
        self._families = [family, *others[: _MOST_VARIANTS - 1]]
