"""Choosing which sizes of a model's inputs stay dynamic.

Tracing at other sizes shows which axes can change, and which must change together. Each such dimension then
becomes a symbolic size. One for which the conversion holds at no other value, or not at the user's, is fixed.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.types import Shape
from gluonlike.formats.onnx.conversion import Traced, convert
from gluonlike.formats.onnx.graph import Graph
from gluonlike.formats.onnx.guards import ExportScope

Tracer: TypeAlias = Callable[[Sequence[Shape]], Traced]
"""Traces a model for inputs of these shapes, whose sizes may be symbolic."""
Axis: TypeAlias = tuple[int, int]
"""The number of an input, and one of its axes."""

_FACTORS = 11, 13, 17, 19, 23, 29, 31, 37
"""Sizes that are multiplied by these keep their divisors, and seldom equal another by chance."""
_MOST_GROUPS = 16


class Converted(NamedTuple):
    graph: Graph
    scope: ExportScope


@dataclass
class _Dimension:
    """Axes that have the same size in every call."""

    axes: list[Axis]
    size: int
    """In the user's example."""
    stand_in: int
    """The size whose path through the code is followed."""


def convert_with_dynamic_sizes(
    trace: Tracer, shapes: Sequence[Shape], names: Sequence[str], wanted: Collection[Axis]
) -> Converted:
    """The graph for `shapes`, and for other sizes on as many of the `wanted` axes as the model allows."""
    if not wanted:
        return _convert(trace(shapes), ExportScope())
    expected = _output_types(_convert(trace(shapes), ExportScope()), [])
    dimensions = _find_dimensions(trace, shapes, wanted)
    try:
        while dimensions:
            attempt = _attempt(trace, shapes, names, dimensions)
            sizes = [dimension.size for dimension in dimensions]
            if attempt is None:
                dimensions.pop()
            elif broken := attempt.scope.broken_at(sizes):
                _retreat(dimensions, broken)
            elif stuck := attempt.scope.stuck_at(sizes):
                dimensions = [each for number, each in enumerate(dimensions) if number not in stuck]
            elif _output_types(attempt, sizes) != expected:
                dimensions.pop()
            else:
                return attempt
    finally:
        exact = trace(shapes)  # Last, so that code which notes down a shape is left with the real one.
    return _convert(exact, ExportScope())


def _convert(traced: Traced, scope: ExportScope) -> Converted:
    return Converted(convert(traced, scope), scope)


def _find_dimensions(trace: Tracer, shapes: Sequence[Shape], wanted: Collection[Axis]) -> list[_Dimension]:
    found: list[_Dimension] = []

    def is_accepted(candidate: _Dimension) -> bool:
        tried = [*found, candidate]
        try:
            trace(_resized(shapes, tried, [each.stand_in for each in tried]))
        except Exception:  # Users' code may refuse a size in any way.
            return False
        return True

    pending = sorted(wanted)
    while pending:
        axis = pending.pop(0)
        size = shapes[axis[0]][axis[1]]
        alike = [other for other in pending if shapes[other[0]][other[1]] == size]
        factor = _FACTORS[len(found) % len(_FACTORS)]
        stand_ins = [factor * size, 2 * size, size // 2] if size > 1 else [factor]
        candidates = (
            _Dimension(list(group), size, stand_in)
            for group in _groups(axis, alike)
            for stand_in in stand_ins
            if stand_in > 1
        )
        if dimension := next(filter(is_accepted, candidates), None):
            pending = [other for other in pending if other not in dimension.axes]
            found.append(dimension)
        else:  # An axis of size 1 broadcasts, so it may turn out only now to belong with an earlier one.
            for earlier in found:
                if earlier.size == size and is_accepted(_Dimension([axis], size, earlier.stand_in)):
                    earlier.axes.append(axis)
                    break
    return found


def _groups(axis: Axis, alike: Sequence[Axis]) -> Iterator[Sequence[Axis]]:
    """The axis alone, then with one axis each of other inputs, as batches are, and last with all `alike`."""
    others = (other for other in alike if other[0] != axis[0])
    by_input = [list(axes) for _, axes in itertools.groupby(others, lambda other: other[0])]
    choices = (
        group
        for count in range(len(by_input), 0, -1)
        for chosen in itertools.combinations(by_input, count)
        for group in itertools.product([axis], *chosen)
    )
    yield from dict.fromkeys([(axis,), *itertools.islice(choices, _MOST_GROUPS), (axis, *alike)])


def _resized(shapes: Sequence[Shape], dimensions: Sequence[_Dimension], sizes: Sequence[Any]) -> list[Shape]:
    new = {axis: size for each, size in zip(dimensions, sizes, strict=True) for axis in each.axes}
    return [
        tuple(new.get((number, axis), size) for axis, size in enumerate(shape))
        for number, shape in enumerate(shapes)
    ]


def _attempt(
    trace: Tracer, shapes: Sequence[Shape], names: Sequence[str], dimensions: Sequence[_Dimension]
) -> Converted | None:
    """None if the code does not treat the symbolic sizes as it does numbers."""
    scope = ExportScope()
    variables = [
        scope.named_variable(f"{names[each.axes[0][0]]}_dim{each.axes[0][1]}", each.stand_in)
        for each in dimensions
    ]
    try:
        general = trace(_resized(shapes, dimensions, variables))
        plain = trace(_resized(shapes, dimensions, [each.stand_in for each in dimensions]))
        return _convert(general, scope) if _outline(general) == _outline(plain) else None
    except Exception:
        return None


def _outline(traced: Traced) -> list[type]:
    return [type(node.op) for node in traced.graph.nodes]


def _retreat(dimensions: list[_Dimension], broken: Collection[int]) -> None:
    """The stand-ins took another path than the user's sizes do. Follow those, or else fix one of them."""
    movable = [each for number, each in enumerate(dimensions) if number in broken]
    movable = [each for each in movable if each.stand_in != each.size > 1]
    for dimension in movable:
        dimension.stand_in = dimension.size
    if not movable:
        del dimensions[max(broken, key=lambda number: (dimensions[number].size < 2, number))]


def _output_types(converted: Converted, sizes: Sequence[int]) -> list[Any]:
    return [
        (output.type.dtype, [converted.scope.value_at(size, sizes) for size in output.shape])
        for output in converted.graph.outputs
    ]
