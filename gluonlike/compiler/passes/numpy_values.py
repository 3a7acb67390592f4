"""Passes that let the booleans and the arrays without axes of NumPy mode fuse as the floats of `nd` do."""

import functools
from collections.abc import Sequence

from gluonlike.compiler.passes.editing import call, new_node, rewrite
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.operand import operator_named
from gluonlike.core.types import BOOL, DType
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.numpy.elementwise import Comparison
from gluonlike.ops.primitives import Broadcast, Narrow, Permute, ViewAs
from gluonlike.ops.tensor.shape import Reshaping

_LOGIC = {
    "_npi_bitwise_and": "broadcast_logical_and",
    "_npi_bitwise_or": "broadcast_logical_or",
    "_npi_bitwise_xor": "broadcast_logical_xor",
    "_npi_bitwise_not": "logical_not",
}
_DEEPEST = 32


def skip_booleans(graph: Graph) -> Graph:
    """Where floats are compared and the answer becomes a float, compute it as 0 or 1 from the start."""

    @functools.cache
    def as_numbers(mask: Value, dtype: DType, depth: int) -> Value | None:
        op, inputs = mask.node.op, mask.node.inputs
        if isinstance(op, Comparison):
            return call(op.as_numbers(), *inputs) if inputs[0].type.dtype == dtype else None
        moves = isinstance(op, ViewAs | Reshaping | Broadcast | Narrow | Permute) and len(inputs) == 1
        if op is None or depth > _DEEPEST or not (moves or op.name in _LOGIC):
            return None
        found = [as_numbers(each, dtype, depth + 1) for each in inputs]
        if not any(found):
            return None
        numbers = (value or call(Cast(dtype), each) for value, each in zip(found, inputs, strict=True))
        return call(op if moves else operator_named(_LOGIC[op.name]), *numbers)

    def skip(node: Node) -> Sequence[Value] | None:
        if isinstance(node.op, Cast) and node.inputs[0].type.dtype == BOOL and Value(node).type.is_float:
            numbers = as_numbers(node.inputs[0], node.op.dtype, 0)
            return numbers and [numbers]
        return None

    return rewrite(graph, skip)


def lift_scalars(graph: Graph) -> Graph:
    """Give the operands of elementwise operators at least one axis, which a loop needs."""

    def lift(node: Node) -> Sequence[Value] | None:
        if not isinstance(node.op, Elementwise) or all(value.type.ndim for value in node.inputs):
            return None
        inputs = [value if value.type.ndim else _viewed(value, (1,)) for value in node.inputs]
        results = new_node(node.op, inputs, node.name).outputs
        return [_viewed(new, old.type.shape) for new, old in zip(results, node.outputs, strict=True)]

    return rewrite(graph, lift)


def _viewed(value: Value, shape: tuple[int, ...]) -> Value:
    if isinstance(op := value.node.op, ViewAs) and not op.offset and value.node.inputs[0].type.shape == shape:
        return value.node.inputs[0]
    return value if value.type.shape == shape else call(ViewAs(shape), value)
