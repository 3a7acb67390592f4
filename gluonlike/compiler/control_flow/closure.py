"""Turning Python functions into graphs, with extra inputs for the outer values that they use."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gluonlike.core import dispatch
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.op import Op
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.core.types import ArrayType
from gluonlike.errors import TraceError

Types = Sequence[ArrayType | None]


class Traced(NamedTuple):
    """What one call of a function added to the graph around it."""

    arguments: list[Node]
    nodes: list[Node]
    outputs: list[Value]

    def outer_values(self) -> list[Value]:
        inner = {*self.arguments, *self.nodes}
        used = [*(value for node in self.nodes for value in node.inputs), *self.outputs]
        return [value for value in used if value.node not in inner]


class Closure:
    """The functions of one operator. Each graph takes its own arguments, then all that any of them uses."""

    def __init__(self, like: Any) -> None:
        self._symbol_class = type(like) if state.trace is None else state.trace.symbol_class
        self._functions: list[Traced] = []

    def add(self, function: Callable[..., Sequence[Any]], types: Types, repeats: bool = False) -> None:
        """Trace `function` on arguments of `types`. `repeats` says that it is the body of a loop."""
        traced = self._trace(function, types)
        self._functions.append(traced)
        if repeats and state.trace is not None:
            # A graph would make anew at each step what eager code makes once and keeps.
            inner = {*traced.arguments, *traced.nodes}
            if any(value.node in inner for value in self._trace(function, types).outer_values()):
                raise TraceError(
                    "The body of this loop keeps an array from one step to the next outside its states, "
                    "as ZoneoutCell and VariationalDropoutCell do. Pass it as a state, make it before "
                    "the loop, or use the cell's unroll()."
                )

    def apply(self, make: Callable[..., Op], operands: Sequence[Any], name: str | None) -> list[Any]:
        """The results of the operator `make(*graphs)` on `operands` and the outer values."""
        captured = list(dict.fromkeys(value for each in self._functions for value in each.outer_values()))
        op = make(*(_own_graph(each, captured) for each in self._functions))
        if state.trace is not None:
            # As unknown variables, these nodes are refused if a symbol that escaped is used outside.
            for node in (node for each in self._functions for node in each.nodes):
                node.op, node.inputs = None, ()
        return dispatch.as_list(dispatch.apply(op, [*operands, *map(self._symbol_class, captured)], name))

    def _trace(self, function: Callable[..., Sequence[Any]], types: Types) -> Traced:
        start = Node(None).serial
        arguments = [Node(None, name="a loop's argument", types=type and (type,)) for type in types]
        trace = state.trace
        known = 0 if trace is None else len(trace.nodes)
        outputs = [_value_of(each) for each in function(*(self._symbol_class(Value(n)) for n in arguments))]
        if trace is None:
            reached = ancestors(value.node for value in outputs)
            nodes = sorted((n for n in reached if n.op and n.serial > start), key=lambda node: node.serial)
        else:
            nodes = trace.nodes[known:]
            del trace.nodes[known:]
        return Traced(arguments, nodes, outputs)


def known_types(operands: Sequence[Any]) -> list[ArrayType | None]:
    """None for each symbol that has no type yet."""
    return [
        each.type if not isinstance(each, Symbolic) or each._value.node.types else None for each in operands
    ]


def is_symbolic(operands: Sequence[Any]) -> bool:
    """Whether operators on `operands` build a graph."""
    return state.trace is not None or any(isinstance(operand, Symbolic) for operand in operands)


def _value_of(result: Any) -> Value:
    if state.trace is not None:
        return state.trace.value_of(result)
    if not isinstance(result, Symbolic):
        raise TraceError("A function on free symbols returned an array. Use sym.var() for the array.")
    return result._value


def _own_graph(traced: Traced, captured: Sequence[Value]) -> Graph:
    """A copy that shares no node with the graph around it."""
    copies = {
        value: Value(Node(None, name=value.node.name, types=value.node.types and (value.type,)))
        for value in (*map(Value, traced.arguments), *captured)
    }
    inputs, nodes = [value.node for value in copies.values()], []
    for node in traced.nodes:
        copy = Node(node.op, [copies[v] for v in node.inputs], node.name, node.types, node.annotations)
        copies.update(zip(node.outputs, copy.outputs, strict=True))
        nodes.append(copy)
    return Graph(inputs, [copies[value] for value in traced.outputs], effects=nodes)
