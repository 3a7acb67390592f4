"""Selecting the layers and activations to quantize, apart from those that the user excludes."""

import difflib
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import ArgumentError
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.tensor.repeating import Pad
from gluonlike.ops.tensor.shape import Concat, ExpandDims, Flatten, Reshape, Squeeze
from gluonlike.quantization.layers import Layer
from gluonlike.quantization.model import REPEAT, Model
from gluonlike.support.checks import as_strings


class LayerSelection:
    def __init__(self, model: Model, excluded: Container[str], is_calibrated: bool) -> None:
        self.excluded, nodes = excluded, model.graph.nodes
        found = ((node, Layer.at(node, model)) for node in nodes if node.name not in excluded)
        self.layers = {node: layer for node, layer in found if layer and layer.fits_32_bits}
        self._calls: defaultdict[object, list[Node]] = defaultdict(list)
        for node in self.layers:
            self._calls[node.op, node.inputs[1:]].append(node)
        self.quantized = {node.inputs[0] for node in self.layers} if is_calibrated else set()
        """The values that are stored in int8."""
        self.passing: set[Node] = set()
        """The nodes that pass int8 values on, with the same scale and zero point."""
        for node in reversed(nodes):
            if Value(node) in self.quantized and node.name not in excluded and _keeps_values(node.op):
                self.passing.add(node)
                self.quantized.add(node.inputs[0])
        # An average has a narrower range than its input, so it shares only a scale that exists anyway.
        for node in nodes:
            is_local_average = (
                isinstance(node.op, Pooling) and node.op.pool_type == "avg" and not node.op.global_pool
            )
            if (
                is_local_average
                and node.name not in excluded
                and {Value(node), node.inputs[0]} <= self.quantized
            ):
                self.passing.add(node)

    @property
    def measured(self) -> list[Value]:
        """The values whose ranges calibration finds."""
        return [value for value in self.quantized if value.node not in self.passing]

    def measured_for(self, layer: Node) -> Value:
        """The value whose scale and zero point the input of a layer has."""
        value = layer.inputs[0]
        while value.node in self.passing:
            value = value.node.inputs[0]
        return value

    def calls_of(self, node: Node) -> list[Node]:
        """Every call of the same layer, such as the steps of an unrolled cell."""
        return self._calls[node.op, node.inputs[1:]]

    def can_run_in_int8(self, node: Node) -> bool:
        """Whether running it on int8 inputs gives its quantized result."""
        only_moves = isinstance(node.op, Concat) or _keeps_values(node.op)
        return node in self.passing or (only_moves and node.name not in self.excluded)


def _keeps_values(op: Op | None) -> bool:
    """Whether every element of the result is one of the input, or zero."""
    if isinstance(op, Pad):
        return op.constant_value == 0
    return isinstance(op, Flatten | Reshape | ExpandDims | Squeeze) or (
        isinstance(op, Pooling) and op.pool_type == "max"
    )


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
