"""Computation graphs."""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gluonlike.core.types import ArrayType

if TYPE_CHECKING:
    from gluonlike.core.op import Op

_serials = itertools.count()
_serial_of = operator.attrgetter("serial")


class Node:
    """An operator applied to values or, if `op` is None, a variable."""

    __slots__ = ("annotations", "inputs", "name", "op", "serial", "types")

    def __init__(
        self,
        op: "Op | None",
        inputs: Sequence["Value"] = (),
        name: str = "",
        types: tuple[ArrayType, ...] | None = None,
        annotations: dict[str, str] | None = None,
    ) -> None:
        self.op = op
        self.inputs = tuple(inputs)
        self.name = name
        self.types = types
        """One per result. Known only in a trace, and there only once the inputs' types are."""
        self.annotations = annotations or {}
        """Text that graph files carry beside the attributes, such as `__lr_mult__`."""
        self.serial = next(_serials)
        """Sorting by this gives the order of the program, in which inputs precede their users."""

    def move_to_end(self) -> None:
        """Come after every other node in the order of the program."""
        self.serial = next(_serials)

    @property
    def outputs(self) -> list["Value"]:
        """Every result, the hidden ones included if the types are known."""
        count = len(self.types or (self.op.output_names() if self.op else "1"))
        # Passes spend much of their time here, and a named tuple's own constructor is slow.
        return [tuple.__new__(Value, (self, 0))] if count == 1 else [Value(self, i) for i in range(count)]

    def __repr__(self) -> str:
        return f"<{self.op or 'variable'} {self.name}>"


class Value(NamedTuple):
    """One result of a node."""

    node: Node
    position: int = 0

    @property
    def type(self) -> ArrayType:
        assert self.node.types is not None, f"{self.node} is untyped"
        return self.node.types[self.position]


class Graph:
    """A function from variables to values.

    `effects` are nodes that run even if no output needs them: a dropout whose result is unused
    still draws a random key, and a batch normalization still updates its statistics.
    """

    def __init__(
        self, inputs: Iterable[Node], outputs: Iterable[Value], effects: Iterable[Node] = ()
    ) -> None:
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self.effects = list(effects)
        reached = {*(value.node for value in self.outputs), *self.effects}
        pending = list(reached)
        for node in pending:
            for source, _ in node.inputs:
                if source not in reached:
                    reached.add(source)
                    pending.append(source)
        self.nodes = sorted([node for node in pending if node.op is not None], key=_serial_of)
        """The operator nodes, in the order of the program."""

    def deconstruct(self) -> tuple[Callable[..., "Graph"], list[tuple[Any, Any]]]:
        """For `sizes.Template`: each node's operator and types."""
        return self._with_contents, [(node.op, node.types) for node in (*self.inputs, *self.nodes)]

    def _with_contents(self, *contents: tuple[Any, Any]) -> "Graph":
        copies: dict[Node, Node] = {}

        def copied(values: Iterable[Value]) -> list[Value]:
            return [Value(copies[node], position) for node, position in values]

        for node, (op, types) in zip((*self.inputs, *self.nodes), contents, strict=True):
            copies[node] = Node(op, copied(node.inputs), node.name, types, node.annotations)
        effects = [copies[node] for node in self.effects]
        return Graph([copies[node] for node in self.inputs], copied(self.outputs), effects)


def ancestors(roots: Iterable[Node]) -> list[Node]:
    """`roots` and all that they depend on, depth first with inputs first: MXNet's order."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(node, False) for node in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((value.node, False) for value in reversed(node.inputs))
    return order
