"""Resolving a graph's unknown dimensions, such as the batch size of `_zeros(shape=(0, 128))`.

MXNet finds them by inferring shapes backwards. Here the axis is followed forwards instead, until it meets
a value that must have the same size and that can be computed first.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.naming import Hint
from gluonlike.core.types import Shape
from gluonlike.ops.math.binary import Binary, SameShape
from gluonlike.ops.tensor.creation import Zeros
from gluonlike.ops.tensor.repeating import BroadcastLike
from gluonlike.symbolic.partial_shapes import FOLLOWED, UNKNOWN, alike_inputs, result_shapes


class SizeSource(NamedTuple):
    """An axis of a value, whose size the followed axis must have."""

    value: Value
    axis: int
    may_broadcast: bool = False
    """Whether a size of 1 there says nothing, as that of a bias."""


class AxisFollower:
    """Follows one axis of `start` through the nodes that it is shown, inputs before their users."""

    def __init__(self, start: Node, shape: Shape, axis: int) -> None:
        self.start, self.axis = start, axis
        self.dependents = {start: None}
        """In the order in which they were shown."""
        self.was_appended = False
        """Whether something was concatenated along the axis, which makes sense of an empty one."""
        self._shapes = {Value(start): (*shape[:axis], FOLLOWED, *shape[axis + 1 :])}

    def visit(self, node: Node) -> list[SizeSource]:
        """The inputs of `node` that tell the size, and do not depend on `start`."""
        if node.op is None or not any(value.node in self.dependents for value in node.inputs):
            return []
        self.dependents[node] = None
        results = result_shapes(node.op, [self._shape_of(value) for value in node.inputs])
        self._shapes.update(zip(node.outputs, results, strict=False))
        sources = []
        for value in node.inputs:
            if FOLLOWED in (shape := self._shapes.get(value, ())):
                sources += self._meet(node, value, shape)
        return [source for source in sources if source.value.node not in self.dependents]

    def _shape_of(self, value: Value) -> Shape | None:
        is_typed = value.node not in self.dependents and value.node.types
        return value.type.shape if is_typed else self._shapes.get(value)

    def _meet(self, node: Node, followed: Value, shape: Shape) -> list[SizeSource]:
        """Also notes the result's shape, as far as it follows from this input alone."""
        op: Any = node.op
        axis, peers, result = shape.index(FOLLOWED), node.inputs, list(shape)
        if op.name == "Concat" and op.dim % len(shape) == axis:
            self.was_appended = True
            return []
        if op.name == "Concat":
            result[op.dim % len(shape)] = UNKNOWN
        elif op.name == "stack":
            result.insert(op.axis % (len(shape) + 1), len(peers))
        elif op.name == "where":
            # The condition may hold only one value for each row.
            if followed == peers[0] and len(shape) == 1:
                return [SizeSource(value, 0) for value in peers[1:]]
            peers = (*peers[1:], peers[0]) if axis == 0 else peers[1:]
        elif followed not in alike_inputs(node):
            return []
        if FOLLOWED not in self._shapes.get(Value(node), ()):
            self._shapes[Value(node)] = tuple(result)
        if isinstance(op, Binary) and not isinstance(op, SameShape):  # Broadcasting aligns the last axes.
            return [SizeSource(value, axis - len(shape), may_broadcast=True) for value in peers]
        return [SizeSource(value, axis) for value in peers]


def size_sources(nodes: Iterable[Node], start: Node, shape: Shape, axis: int) -> list[SizeSource]:
    """What tells the size of `start` on `axis`, the surest first. `nodes` lists inputs before their users."""
    follower, sources = AxisFollower(start, shape, axis), []
    for node in nodes:
        sources += follower.visit(node)
    return sorted(sources, key=lambda source: source.may_broadcast)


def open_axes(node: Node) -> list[int]:
    """The axes on which a constant has a size of 0."""
    shape = node.op.shape if isinstance(node.op, Zeros) else ()
    return [axis for axis, size in enumerate(shape) if size == 0]


def with_open_sizes_tied(outputs: Sequence[Value]) -> list[Value]:
    """The same graph, in which each constant with a size of 0 gets that size from the data, if it can."""
    if not any(open_axes(node) for node in ancestors(value.node for value in outputs)):
        return list(outputs)
    outputs = _copied(outputs)
    for node in ancestors(value.node for value in outputs):
        if axes := open_axes(node):
            nodes = ancestors(value.node for value in outputs)
            found = {axis: source for axis in axes if (source := _best_source(nodes, node, axis))}
            if len(found) == len(axes):
                tie(node, found)
    return _copied(outputs)  # The constants now follow their sources, so the program needs a new order.


def tie(constant: Node, sources: Mapping[int, SizeSource]) -> list[Node]:
    """Make `constant` repeat a single row along these axes. Returns the new nodes that lead up to it."""
    op: Any = constant.op
    shape = tuple(1 if axis in sources else size for axis, size in enumerate(op.shape))
    nodes = [Node(type(op)(**op.attributes | {"shape": shape}), name=Hint(f"{constant.name}_single"))]
    for axis, source in sources.items():
        repeat = BroadcastLike((axis,), (source.axis,))
        nodes.append(Node(repeat, [Value(nodes[-1]), source.value], Hint(f"{constant.name}_repeated")))
    constant.op, constant.inputs = nodes[-1].op, nodes[-1].inputs
    return nodes[:-1]


def _best_source(nodes: Sequence[Node], constant: Node, axis: int) -> SizeSource | None:
    op: Any = constant.op
    follower, fallback = AxisFollower(constant, op.shape, axis), None
    for node in nodes:
        for source in follower.visit(node):
            if open_axes(source.value.node):  # It knows no more than this one.
                continue
            if not source.may_broadcast:
                return source
            fallback = fallback or source
    return fallback


def _copied(outputs: Sequence[Value]) -> list[Value]:
    """A graph with the same variables and new operator nodes, in the same order as far as inputs allow."""
    copies: dict[Node, Node] = {}
    for node in ancestors(sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial)):
        inputs = [Value(copies[value.node], value.position) for value in node.inputs]
        copies[node] = Node(node.op, inputs, node.name, annotations=node.annotations) if node.op else node
    return [Value(copies[value.node], value.position) for value in outputs]
