"""Writing a mixed-precision policy into a graph, as casts around its operators."""

from collections.abc import Container, Sequence

from gluonlike.compiler.control_flow.operators import WithBodies
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.precision import Policy
from gluonlike.core.types import DTYPE_CODES, FLOAT32, DType
from gluonlike.ops.math.casting import Cast, FloatCast
from gluonlike.symbolic.infer import in_program_order, infer_dtypes


def with_casts(
    outputs: Sequence[Value], policy: Policy, excluded: Container[str] = (), weights: Container[str] = ()
) -> tuple[list[Value], set[str]]:
    """The same outputs in mixed precision, and the names of the variables that have become narrow.

    The nodes named in `excluded` stay as they are. Those of the `weights` that only narrowed operators read
    become narrow. The graph then needs its casts, so they are plain ones, which saving never removes.
    """
    dtypes = infer_dtypes(outputs, {}, default=FLOAT32)
    nodes = in_program_order(outputs)
    narrowed = {node: _narrowed_inputs(node, policy, dtypes) for node in nodes if node.name not in excluded}
    read_whole = {value.node.name for value in outputs} | {
        value.node.name
        for node in nodes
        for position, value in enumerate(node.inputs)
        if position not in narrowed.get(node, ())
    }
    stored = {node.name for node in nodes if node.op is None and node.name in weights} - read_whole
    narrow, widen = ((Cast if stored else FloatCast)(dtype) for dtype in (policy.dtype, FLOAT32))
    current: dict[Value, Value] = {}
    casts: dict[Value, Value] = {}
    for node in nodes:
        if node.op is None:
            current[Value(node)] = Value(node)
            if node.name in stored:
                annotations = node.annotations | {"__dtype__": str(DTYPE_CODES[policy.dtype])}
                casts[Value(node)] = Value(Node(None, name=node.name, annotations=annotations))
            continue
        inputs = [current[value] for value in node.inputs]
        for position in narrowed.get(node, ()):
            if (value := node.inputs[position]) not in casts:
                casts[value] = _cast(narrow, current[value], f"{node.name}_{policy.dtype}_{position}")
            inputs[position] = casts[value]
        op = _with_bodies_cast(node.op, policy, excluded) if node in narrowed else node.op
        results = Node(op, inputs, node.name, annotations=node.annotations).outputs
        for index, (old, new) in enumerate(zip(node.outputs, results, strict=False)):
            is_narrow = narrowed.get(node) and dtypes.get(old) == FLOAT32
            current[old] = _cast(widen, new, f"{node.name}_float32_{index}") if is_narrow else new
    return [current[value] for value in outputs], stored


def _narrowed_inputs(node: Node, policy: Policy, dtypes: dict[Value, DType]) -> list[int]:
    positions = policy.narrowed_inputs(node.op, len(node.inputs)) if node.op else []
    return positions if all(dtypes.get(node.inputs[each]) == FLOAT32 for each in positions) else []


def _cast(op: Op, value: Value, name: str) -> Value:
    return Value(Node(op, [value], name))


def _with_bodies_cast(op: Op, policy: Policy, excluded: Container[str]) -> Op:
    if not isinstance(op, WithBodies):
        return op

    def converted(body: Graph) -> Graph:
        roots = [*body.outputs, *map(Value, body.effects)]
        values, count = with_casts(roots, policy, excluded)[0], len(body.outputs)
        return Graph(body.inputs, values[:count], [value.node for value in values[count:]])

    fields = (getattr(op, field) for field in op.fields)
    return type(op)(*(converted(each) if isinstance(each, Graph) else each for each in fields))
