"""Fusing a 1x1 convolution with the depthwise one that reads it, once each has its epilogue."""

import math

from gluonlike.compiler.passes.editing import new_node, substitute, users
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import FLOAT32
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.nn.convolution import Convolve
from gluonlike.ops.synthetic import ExpandThenFilter, Fused

_MOST_TAPS = 25


def fuse_expansions(graph: Graph) -> Graph:
    used_by = users(graph)
    replacements: dict[Value, Value] = {}
    for node in graph.nodes:
        if not _is_depthwise(_convolution_in(node)):
            continue
        source = node.inputs[0].node
        if used_by[node.inputs[0]] == [node] and _is_pointwise(_convolution_in(source)):
            assert isinstance(source.op, Fused)
            assert isinstance(node.op, Fused)
            both = new_node(
                ExpandThenFilter(source.op, node.op), [*source.inputs, *node.inputs[1:]], node.name
            )
            replacements[Value(node)] = Value(both)
    return substitute(graph, replacements)


def _convolution_in(node: Node) -> Node | None:
    """That of a fused node on 2-D float32 images, whose epilogue reads only a value for each channel."""
    if not isinstance(node.op, Fused) or len(node.outputs) > 1 or len(node.op.domain) != 4:
        return None
    convolution, *epilogue = node.op.graph.nodes
    image, *_ = variables = list(map(Value, node.op.graph.inputs))
    if not isinstance(convolution.op, Convolve) or convolution.inputs[0] != image:
        return None
    channels, computed = node.op.domain[-1], {value for each in node.op.graph.nodes for value in each.outputs}
    operands = {value for each in epilogue for value in each.inputs} - computed
    is_simple = (
        all(isinstance(each.op, Elementwise) for each in epilogue)
        and all(value.type.dtype == FLOAT32 for value in (*variables, *computed))
        and image not in operands
        and all(value.type.size == channels and value.type.shape[-1:] == (channels,) for value in operands)
    )
    return convolution if is_simple else None


def _is_pointwise(node: Node | None) -> bool:
    if node is None or not isinstance(op := node.op, Convolve):
        return False
    is_plain = op.stride == (1, 1) and op.groups == 1 and not any((*op.pad, *op.surplus))
    return is_plain and node.inputs[1].type.shape[2:] == (1, 1)


def _is_depthwise(node: Node | None) -> bool:
    if node is None or not isinstance(node.op, Convolve):
        return False
    filters, size, *kernel = node.inputs[1].type.shape
    return filters == node.op.groups > 1 and size == 1 and math.prod(kernel) <= _MOST_TAPS
