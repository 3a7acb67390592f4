"""From the tape back to a graph, for `autograd.get_symbol`."""

import collections
from collections.abc import Hashable, Sequence
from typing import Any

from gluonlike.compiler.tape_entry import PlanEntry
from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.core.tape import Entry, Leaf, Link, OperatorEntry, Saved
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import DTYPE_CODES, ArrayType
from gluonlike.errors import AutogradError


def recorded_value(link: Link) -> Value:
    """The value of a new graph that computes what the tape has at `link`."""
    builder = _Builder()
    for entry in _entries(link):
        builder.add(entry)
    return builder.value_of(link, None)


def _entries(link: Link) -> list[Entry]:
    """Those that `link` depends on, in the order in which they ran."""
    found: set[Entry] = set()
    pending: list[Link | None] = [link]
    while pending:
        if isinstance(each := pending.pop(), tuple) and each[0] not in found:
            found.add(each[0])
            pending += each[0].parents
    return sorted(found, key=lambda entry: entry.serial)


class _Builder:
    def __init__(self) -> None:
        self._results: dict[Entry, Sequence[Value]] = {}
        self._variables: dict[Hashable, Value] = {}
        self._counts: collections.Counter[str] = collections.Counter()

    def add(self, entry: Entry) -> None:
        if entry.released:
            raise AutogradError("backward() has freed the recording. Call get_symbol() before it.")
        if isinstance(entry, OperatorEntry):
            given = [kept.tensor if isinstance(kept, Saved) else kept for kept in entry.inputs]
            self._results[entry] = self._node(
                entry.op, list(map(self.value_of, entry.parents, given))
            ).outputs
        elif isinstance(entry, PlanEntry):
            graph = entry._plan.results
            inputs = list(map(self.value_of, entry.parents, entry._inputs))
            inputs += [
                self._variable("seed", object(), Value(node).type) for node in graph.inputs[len(inputs) :]
            ]
            known = dict(zip(map(Value, graph.inputs), inputs, strict=True))
            for node in graph.nodes:
                copy = self._node(node.op, [known[value] for value in node.inputs])
                known |= {value: Value(copy, value.position) for value in node.outputs}
            self._results[entry] = [known[value] for value in graph.outputs]
        else:
            raise AutogradError(f"A symbol cannot hold {entry.title()}, which is computed in Python.")

    def value_of(self, link: Link | None, given: Any) -> Value:
        """`given` is the array, or its type if the tape did not keep it."""
        if isinstance(link, Leaf):
            return self._variable("var", link, link.grad.type)
        if link is not None:
            return self._results[link[0]][link[1]]
        if isinstance(given, Tensor):
            return self._variable("null", (given._storage, given._offset, given.type), given.type)
        return self._variable("null", object(), given)

    def _variable(self, stem: str, key: Hashable, type: ArrayType) -> Value:
        if key not in self._variables:
            declared = {"__shape__": str(type.shape), "__dtype__": str(DTYPE_CODES[type.dtype])}
            self._variables[key] = Value(Node(None, name=self._name(stem), annotations=declared))
        return self._variables[key]

    def _node(self, op: Op | None, inputs: Sequence[Value]) -> Node:
        return Node(op, inputs, self._name("node_"))

    def _name(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem] - 1}"
