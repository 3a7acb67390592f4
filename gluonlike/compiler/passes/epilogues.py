"""Fusing a loop into the product, convolution or pooling that feeds it, whose result is then never stored."""

from collections.abc import Mapping, Sequence

from gluonlike.compiler.passes.cleanup import viewed
from gluonlike.compiler.passes.editing import substitute, users
from gluonlike.compiler.passes.fusion import enclose
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import Shape, is_half
from gluonlike.kernels.expression import formula_for, needs_whole_rows
from gluonlike.kernels.registry import PRODUCERS
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.nn.convolution import Sliding
from gluonlike.ops.primitives import Join, Narrow
from gluonlike.ops.synthetic import Fused

_MOST_GATES = 6
_NARROWEST = 5
"""An epilogue runs along the channels of a pixel. With fewer, a loop of its own fills vectors better."""


def fuse_epilogues(graph: Graph) -> Graph:
    used_by = users(graph)
    replacements: dict[Value, Value] = {}
    for node in graph.nodes:
        if not isinstance(node.op, Elementwise | Cast | Fused):
            continue
        products = [value for value in set(node.inputs) if _is_private_product(value, node, used_by)]
        if not products or (loop := _opened(node)) is None:
            continue
        body, outputs, domain = loop
        if domain[-1] < _NARROWEST and len(domain) > 2:
            continue
        # The latest product is the one that a recurrence waits for.
        for value in sorted(products, key=lambda value: -value.node.serial):
            if _is_read_as_gates(value, body, domain):
                fused = enclose({*body, value.node, viewed(value)[0].node}, outputs, domain)
                replacements.update(zip(node.outputs, fused.outputs, strict=True))
                break
    return substitute(graph, replacements)


def _opened(node: Node) -> tuple[list[Node], list[Value], Shape] | None:
    """The nodes, outputs and domain of a loop that can be an epilogue, applied to the real inputs."""
    op = node.op
    if isinstance(op, Elementwise | Cast) and formula_for(op, [value.type for value in node.inputs]):
        body, outputs, domain = [node], node.outputs, Value(node).type.shape
    elif isinstance(op, Fused) and not any(needs_whole_rows(inner.op) for inner in op.graph.nodes):
        outside = dict(zip(map(Value, op.graph.inputs), node.inputs, strict=True))
        body = []
        for inner in op.graph.nodes:
            body.append(Node(inner.op, [outside[value] for value in inner.inputs], inner.name, inner.types))
            outside.update(zip(inner.outputs, body[-1].outputs, strict=True))
        outputs, domain = [outside[value] for value in op.graph.outputs], op.domain
    else:
        return None
    # A product has rows and columns. More axes must collapse into its rows, for every operand.
    collapses = not any(isinstance(inner.op, Narrow | Join) for inner in body) and all(
        value.type.shape[:-1] == domain[:-1] or value.type.size == value.type.shape[-1]
        for value in node.inputs
    )
    return (body, outputs, domain) if len(domain) == 2 or collapses else None


def _is_private_product(value: Value, user: Node, used_by: Mapping[Value, Sequence[Node | None]]) -> bool:
    product, _ = viewed(value)
    if type(product.node.op) not in PRODUCERS:
        return False
    if is_half(product.type.dtype) and not isinstance(product.node.op, MatMul | Sliding):
        return False  # Its kernel runs on widened copies.
    if product.type.ndim != 2 if isinstance(product.node.op, MatMul) else value != product:
        return False
    if not all(factor.type.size for factor in product.node.inputs):
        return False
    is_whole = (value.type.size, value.type.shape[-1:]) == (product.type.size, product.type.shape[-1:])
    return is_whole and set(used_by[value]) == {user} and (value == product or len(used_by[product]) == 1)


def _is_read_as_gates(product: Value, body: Sequence[Node], domain: Shape) -> bool:
    """Whether the loop reads the product whole, or only in equal blocks of columns."""
    gates, remainder = divmod(product.type.shape[-1], domain[-1])
    if remainder or gates > _MOST_GATES or product.type.shape[:-1] != domain[:-1]:
        return False
    slices = [node for node in body if isinstance(node.op, Narrow)]
    for node in body:
        if product not in node.inputs:
            continue
        if not isinstance(node.op, Narrow):
            if gates > 1:
                return False
        elif (
            Value(node).type.shape != domain
            or node.op.start % domain[-1]
            or any(Value(node) in s.inputs for s in slices)
        ):
            return False
    return True
