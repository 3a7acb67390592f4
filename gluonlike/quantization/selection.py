"""Deciding which layers compute in integers, and which activations are kept as codes."""

from collections import defaultdict
from collections.abc import Container

from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.tensor.repeating import Pad
from gluonlike.ops.tensor.shape import Concat, ExpandDims, Flatten, Reshape, Squeeze
from gluonlike.quantization.layers import Layer
from gluonlike.quantization.model import Model


class LayerSelection:
    def __init__(self, model: Model, excluded: Container[str], is_calibrated: bool) -> None:
        self.excluded, nodes = excluded, model.graph.nodes
        found = ((node, Layer.at(node, model)) for node in nodes if node.name not in excluded)
        self.layers = {node: layer for node, layer in found if layer and layer.fits_32_bits}
        self._calls: defaultdict[object, list[Node]] = defaultdict(list)
        for node in self.layers:
            self._calls[node.op, node.inputs[1:]].append(node)
        self.coded = {node.inputs[0] for node in self.layers} if is_calibrated else set()
        """The values that exist as codes."""
        self.passing: set[Node] = set()
        """The nodes that take codes and give codes of the same coding."""
        for node in reversed(nodes):
            if Value(node) in self.coded and node.name not in excluded and _keeps_values(node.op):
                self.passing.add(node)
                self.coded.add(node.inputs[0])
        # An average has a narrower range than its input, so it shares only a coding that exists anyway.
        for node in nodes:
            is_local_average = (
                isinstance(node.op, Pooling) and node.op.pool_type == "avg" and not node.op.global_pool
            )
            if is_local_average and node.name not in excluded and {Value(node), node.inputs[0]} <= self.coded:
                self.passing.add(node)

    @property
    def measured(self) -> list[Value]:
        """The values whose ranges calibration finds."""
        return [value for value in self.coded if value.node not in self.passing]

    def measured_for(self, layer: Node) -> Value:
        """The value whose coding the input of a layer has."""
        value = layer.inputs[0]
        while value.node in self.passing:
            value = value.node.inputs[0]
        return value

    def calls_of(self, node: Node) -> list[Node]:
        """Every call of the same layer, such as the steps of an unrolled cell."""
        return self._calls[node.op, node.inputs[1:]]

    def can_take_codes(self, node: Node) -> bool:
        """Whether the codes of its result can be had by giving it the codes of its inputs."""
        only_moves = isinstance(node.op, Concat) or _keeps_values(node.op)
        return node in self.passing or (only_moves and node.name not in self.excluded)


def _keeps_values(op: Op | None) -> bool:
    """Whether every element of the result is one of the input, or zero."""
    if isinstance(op, Pad):
        return op.constant_value == 0
    return isinstance(op, Flatten | Reshape | ExpandDims | Squeeze) or (
        isinstance(op, Pooling) and op.pool_type == "max"
    )
