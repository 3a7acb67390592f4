"""A graph as a table."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.graph import Node, Value
from gluonlike.errors import ArgumentError
from gluonlike.frontend.columns import printable
from gluonlike.frontend.symbol import Symbol
from gluonlike.frontend.visualization.outline import known_shapes, require_symbol, sample_shape, weights_of

_HEADINGS = "Layer (type)", "Output Shape", "Param #", "Previous Layer"


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each operator with its output's shape per sample, its count of parameters and its inputs.

    `shape` gives the inputs' shapes by name; a count that needs them shows as `?` without. Running statistics
    do not count, and the total has shared weights once. The four columns end at `positions`, which are
    fractions of `line_length`, or else numbers of characters.
    """
    require_symbol("print_summary", symbol)
    if len(positions) != len(_HEADINGS):
        raise ArgumentError(f"print_summary expects {len(_HEADINGS)} positions, but got {positions!r}.")
    ends = [int(end * line_length if positions[-1] <= 1 else end) for end in positions]
    shapes, weights = known_shapes(symbol, shape), weights_of(symbol)
    learned = weights.intersection(symbol._arguments_and_states()[0])

    def count(variables: set[Node]) -> str:
        sizes = [math.prod(shapes.get(Value(node), (0,))) for node in variables]
        return str(sum(sizes)) if all(sizes) else "?"

    def line(*cells: str) -> str:
        text = ""
        for cell, end in zip(cells, ends, strict=True):
            text = f"{text}{printable(cell)} ".ljust(end)
        return text.rstrip()

    lines = ["_" * line_length, line(*_HEADINGS), "=" * line_length]
    for node in itertools.filterfalse(weights.__contains__, symbol._nodes()):
        sources = [value.node for value in node.inputs]
        first, *others = [source.name for source in sources if source not in weights] or [""]
        title = f"{node.name}({node.op.name if node.op else 'null'})"
        own = count(learned.intersection(sources))
        lines.append(line(title, sample_shape(shapes.get(Value(node), ())), own, first))
        lines += [line("", "", "", name) for name in others]
    print(*lines, "=" * line_length, f"Total params: {count(learned)}", "_" * line_length, sep="\n")
