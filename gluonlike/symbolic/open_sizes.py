"""Resolving a graph's unknown dimensions, such as the batch size of `_zeros(shape=(0, 128))`.

MXNet finds them by inferring shapes backwards. Here the axis is followed forwards instead, until it meets
a value that must have the same size and that can be computed first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.naming import Hint
from gluonlike.core.op import Op
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math.binary import Binary, SameShape
from gluonlike.ops.tensor.creation import Zeros
from gluonlike.ops.tensor.repeating import BroadcastLike

_KEEPS_SHAPE = frozenset(
    {
        *("Activation", "LeakyReLU", "hard_sigmoid", "softmax", "log_softmax", "Dropout"),
        *("BatchNorm", "LayerNorm", "InstanceNorm", "GroupNorm", "L2Normalization"),
        *("Cast", "amp_cast", "BlockGrad", "_copy", "zeros_like", "ones_like"),
    }
)


class Axis(NamedTuple):
    """An axis of an array with `rank` axes."""

    position: int
    rank: int


def keeps_shape(op: Op) -> bool:
    """Whether the result is shaped like the first input, whatever the others are."""
    return op.name in _KEEPS_SHAPE or (isinstance(op, Elementwise) and len(op.input_names()) == 1)


def alike_inputs(node: Node) -> Sequence[Value]:
    """The inputs that have the shape of the result, unless they broadcast."""
    assert node.op is not None
    if isinstance(node.op, Binary) or node.op.name == "add_n":
        return node.inputs
    return node.inputs[1:] if node.op.name == "where" else ()


def size_source(nodes: Sequence[Node], start: Node, axis: Axis) -> tuple[Value, int] | None:
    """A value that does not depend on `start`, and its axis whose size `start` must have on `axis`.

    `nodes` lists inputs before their users.
    """
    dependent, axes, fallback = {start}, {Value(start): axis}, None
    for node in nodes:
        if node.op is None or not any(value.node in dependent for value in node.inputs):
            continue
        dependent.add(node)
        followed = next((value for value in node.inputs if value in axes), None)
        if followed is None:
            continue
        here = axes[followed]
        peers = _peers(node, here)
        if followed in peers:
            source = next((value for value in peers if value.node not in dependent), None)
            if source and isinstance(node.op, Binary) and not isinstance(node.op, SameShape):
                # It may be a bias, so anything stricter comes first. Broadcasting aligns the last axes.
                fallback = fallback or (source, here.position - here.rank)
            elif source:
                return source, here.position
            if node.op.name != "stack":
                axes[Value(node)] = here
        elif followed == node.inputs[0] and (after := _axis_after(node.op, here)):
            axes.update(dict.fromkeys(node.outputs[:1] if keeps_shape(node.op) else node.outputs, after))
    return fallback


def with_open_sizes_tied(outputs: Sequence[Value]) -> list[Value]:
    """The same graph, in which each constant with a size of 0 gets that size from the data, if it can."""
    if not any(_open_axes(node) for node in ancestors(value.node for value in outputs)):
        return list(outputs)
    outputs = _copied(outputs)
    for node in ancestors(value.node for value in outputs):
        if _open_axes(node):
            _tie(node, ancestors(value.node for value in outputs))
    return _copied(outputs)  # The constants now follow their sources, so the program needs a new order.


def _open_axes(node: Node) -> list[Axis]:
    shape = node.op.shape if isinstance(node.op, Zeros) else ()
    return [Axis(position, len(shape)) for position, size in enumerate(shape) if size == 0]


def _tie(constant: Node, nodes: Sequence[Node]) -> None:
    op: Any = constant.op
    axes = _open_axes(constant)
    sources = [found for axis in axes if (found := size_source(nodes, constant, axis))]
    if len(sources) < len(axes):
        return
    single = type(op)(**op.attributes | {"shape": tuple(size or 1 for size in op.shape)})
    node = Node(single, name=Hint(f"{constant.name}_single"))
    for axis, (source, source_axis) in zip(axes, sources, strict=True):
        repeat = BroadcastLike((axis.position,), (source_axis,))
        node = Node(repeat, [Value(node), source], Hint(f"{constant.name}_repeated"))
    constant.op, constant.inputs = node.op, node.inputs


def _copied(outputs: Sequence[Value]) -> list[Value]:
    """A graph with the same variables and new operator nodes, in the same order as far as inputs allow."""
    copies: dict[Node, Node] = {}
    for node in ancestors(sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial)):
        inputs = [Value(copies[value.node], value.position) for value in node.inputs]
        copies[node] = Node(node.op, inputs, node.name, annotations=node.annotations) if node.op else node
    return [Value(copies[value.node], value.position) for value in outputs]


def _peers(node: Node, axis: Axis) -> Sequence[Value]:
    """The inputs that have one size on this axis."""
    op: Any = node.op
    if op.name == "stack" or (op.name == "Concat" and op.dim % axis.rank != axis.position):
        return node.inputs
    return alike_inputs(node)


def _axis_after(op: Any, axis: Axis) -> Axis | None:
    """Where an axis of the first input is in the results, if it keeps its size."""
    match op.name:
        case "FullyConnected" if op.flatten:
            return Axis(0, 2) if axis.position == 0 else None
        case "FullyConnected":
            return axis if axis.position < axis.rank - 1 else None
        case "Convolution" | "Deconvolution" | "Pooling":
            return axis if axis.position == 0 else None
        case "SliceChannel" | "slice_axis" if (cut := op.axis % axis.rank) != axis.position:
            squeezed = getattr(op, "squeeze_axis", False)
            return Axis(axis.position - (cut < axis.position), axis.rank - 1) if squeezed else axis
    return axis if keeps_shape(op) else None
