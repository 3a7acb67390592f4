"""Which nodes the user keeps in float."""

import difflib
import re
from collections.abc import Iterable, Sequence

from gluonlike.core.graph import Node
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import ArgumentError
from gluonlike.quantization.model import REPEAT
from gluonlike.support.checks import as_strings

_OPERATORS_MEANT = {
    "RNN": ("RNN", "_recurrent_stack"),
    "elemwise_add": ("elemwise_add", "broadcast_add"),
    "_sg_mkldnn_conv": ("Convolution",),
    "_sg_mkldnn_fully_connected": ("FullyConnected",),
}
"""Where the same program has other operators here than in MXNet."""


def excluded_names(
    nodes: Sequence[Node],
    names: Iterable[str] | None,
    patterns: Iterable[str] | None,
    operators: Iterable[str] | None,
) -> frozenset[str]:
    """The names of the nodes that stay in float. A name or a pattern that fits no node is an error."""
    # A layer's own name stands for all of its calls.
    known = {node.name: (node.name, node.name.partition(REPEAT)[0]) for node in nodes}
    return frozenset().union(
        *(_named(name, known) for name in as_strings(names)),
        *(_matching(pattern, known) for pattern in as_strings(patterns)),
        *(_of_kind(operator, nodes) for operator in as_strings(operators)),
    )


def _named(name: str, known: dict[str, tuple[str, str]]) -> list[str]:
    if found := [node for node, spellings in known.items() if name in spellings]:
        return found
    closest = ", ".join(map(repr, difflib.get_close_matches(name, known, 3, 0)))
    raise ArgumentError(f"Cannot exclude {name!r}: the model has no such layer. The closest are {closest}.")


def _matching(pattern: str, known: dict[str, tuple[str, str]]) -> list[str]:
    try:
        found = [
            node
            for node, spellings in known.items()
            if any(pattern in name or re.search(pattern, name) for name in spellings)
        ]
    except re.error as error:
        raise ArgumentError(f"Cannot exclude {pattern!r}: it is no regular expression ({error}).") from None
    if not found:
        raise ArgumentError(
            f"Cannot exclude {pattern!r}: it matches no layer. The first is {next(iter(known), None)!r}."
        )
    return found


def _of_kind(operator: str, nodes: Sequence[Node]) -> list[str]:
    meant = _OPERATORS_MEANT.get(operator, (operator,))
    if meant[0] not in REGISTRY:
        raise ArgumentError(f"Cannot exclude {operator!r}: there is no such operator. One is 'Convolution'.")
    kinds = tuple(REGISTRY[name] for name in meant)
    return [node.name for node in nodes if isinstance(node.op, kinds)]
