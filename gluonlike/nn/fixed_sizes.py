"""Finding the sizes of its inputs that a traced graph depends on, by tracing with others."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from gluonlike.core.types import Shape

Axis: TypeAlias = tuple[int, int]
"""The number of an input, and one of its axes."""

_MOST_GROUPS = 16


def fixed_sizes(graph_for: Callable[[Sequence[Shape]], object], shapes: Sequence[Shape]) -> list[Shape]:
    """`shapes`, with 0 for each size that can change while `graph_for` gives an equal result."""
    original = graph_for(shapes)

    def is_same(group: Sequence[Axis], size: int) -> bool | None:
        resized = [
            tuple(size if (number, axis) in group else own for axis, own in enumerate(shape))
            for number, shape in enumerate(shapes)
        ]
        try:
            return graph_for(resized) == original
        except Exception:  # The user's code may refuse a size in any way.
            return None

    def is_free(number: int, axis: int) -> bool:
        size = shapes[number][axis]
        for group in itertools.islice(_groups(shapes, number, axis), _MOST_GROUPS):
            if near := {is_same(group, other) for other in (size + 1, 2 * size)} - {None}:
                # Far sizes find branches such as `if length > 512`.
                return all(near) and False not in (is_same(group, far) for far in (1, 1024 * size))
        return False

    return [
        tuple(0 if is_free(number, axis) else size for axis, size in enumerate(shape))
        for number, shape in enumerate(shapes)
    ]


def _groups(shapes: Sequence[Shape], number: int, axis: int) -> Iterator[Sequence[Axis]]:
    """The axis alone, and then with axes of other inputs that may have to equal it, as batches do."""
    yield [(number, axis)]
    alike = [
        [(other, place) for place, size in enumerate(shape) if size == shapes[number][axis]]
        for other, shape in enumerate(shapes)
        if other != number
    ]
    alike = [axes for axes in alike if axes]
    for count in range(len(alike), 0, -1):
        for chosen in itertools.combinations(alike, count):
            yield from itertools.product([(number, axis)], *chosen)
