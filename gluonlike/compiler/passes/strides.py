"""Not computing the pixels that strided 1x1 convolutions skip, as at the end of each stage of a ResNet v1.

The stride moves upstream, through elementwise operators, into the convolutions that made the image.
"""

import operator
from collections.abc import Mapping

from gluonlike.compiler.passes.editing import call, new_node, substitute, users
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import Shape
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.nn.convolution import Convolve
from gluonlike.ops.quantized.primitives import ConvolveInt8
from gluonlike.ops.synthetic import Subsample


def push_strides(graph: Graph) -> Graph:
    """Only after differentiation, when all that backward reads is among the outputs."""
    if not any(_is_pointwise(node) and any(step > 1 for step in _stride(node, {})) for node in graph.nodes):
        return graph
    steps = _steps(graph)
    thinned: dict[Value, Value] = {}
    replacements: dict[Value, Value] = {}
    for node in graph.nodes:
        op, inputs = node.op, list(node.inputs)
        if node not in steps and not any(value in thinned for value in inputs):
            continue
        assert op is not None
        if isinstance(op, Convolve | ConvolveInt8):
            stride = (1,) * len(op.stride) if inputs[0] in thinned else _stride(node, steps)
            op, inputs[0] = (
                op.from_attributes(op.attributes | {"stride": stride}),
                thinned.get(inputs[0], inputs[0]),
            )
        else:
            inputs = [
                thinned.get(value)
                or (call(Subsample(steps[node]), value) if _is_image(value, node) else value)
                for value in inputs
            ]
        (thinned if node in steps else replacements)[Value(node)] = Value(new_node(op, inputs, node.name))
    return substitute(graph, replacements)


def _steps(graph: Graph) -> dict[Node, Shape]:
    """The nodes that need to compute only every so many pixels, where that spares a convolution work."""
    used_by = users(graph)
    possible: dict[Node, Shape] = {}
    for node in reversed(graph.nodes):
        wanted = {user and _step_of_reader(user, Value(node), possible) for user in used_by[Value(node)]}
        step = wanted.pop() if len(wanted) == 1 else None
        if step and max(step) > 1 and (isinstance(node.op, Convolve | ConvolveInt8) or _is_pixelwise(node)):
            possible[node] = step
    steps: dict[Node, Shape] = {}
    for node, step in reversed(possible.items()):
        if isinstance(node.op, Convolve | ConvolveInt8) or any(source in steps for source, _ in node.inputs):
            steps[node] = step
    return steps


def _step_of_reader(reader: Node, value: Value, steps: Mapping[Node, Shape]) -> Shape | None:
    if _is_pointwise(reader):
        return None if value in reader.inputs[1:] else _stride(reader, steps)
    is_thinned = reader in steps and _is_pixelwise(reader) and _is_image(value, reader)
    return steps[reader] if is_thinned else None


def _stride(node: Node, steps: Mapping[Node, Shape]) -> Shape:
    assert isinstance(node.op, Convolve | ConvolveInt8)
    return tuple(map(operator.mul, node.op.stride, steps[node])) if node in steps else node.op.stride


def _is_pointwise(node: Node) -> bool:
    if not isinstance(op := node.op, Convolve | ConvolveInt8):
        return False
    return not any((*op.pad, *op.surplus)) and all(size == 1 for size in node.inputs[1].type.shape[2:])


def _is_pixelwise(node: Node) -> bool:
    """Whether it is elementwise, on whole images and on values that all pixels share."""
    if not isinstance(node.op, Elementwise | Cast) or len(node.outputs) > 1:
        return False
    spatial = slice(1 - Value(node).type.ndim, -1)
    return all(
        _is_image(value, node) or all(size == 1 for size in value.type.shape[spatial])
        for value in node.inputs
    )


def _is_image(value: Value, reader: Node) -> bool:
    return value.type.shape == Value(reader).type.shape
