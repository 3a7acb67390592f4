"""Refusing a block that carries arrays from call to call in its attributes, which a graph cannot do."""

from collections.abc import Iterator

from gluonlike.core.graph import Node
from gluonlike.core.tree import arrays_in
from gluonlike.errors import TraceError
from gluonlike.frontend.sym import Symbol
from gluonlike.nn.block import Block
from gluonlike.nn.tracing import Call, Forward, SilentTrace, device_of


def require_no_carried_state(root: Block, forward: Forward, call: Call) -> None:
    """After a trace of `call`: raise if the next call would read a symbol that this one left, and renew it.

    An attribute that is only written, or is written once and then only read, changes no result.
    """
    before = {node: (block, name) for block, name, node in _kept_symbols(root)}
    if not before:
        return
    silent = SilentTrace(device_of(call))
    result = silent.run(forward, call)
    read = {value.node for node in silent.nodes for value in node.inputs} | set(_nodes_in(result))
    renewed = {(block, name) for block, name, node in _kept_symbols(root) if node not in before}
    for node, (block, name) in before.items():
        if node in read and (block, name) in renewed:
            raise TraceError(
                f"{block._title()} carries an array from one call to the next in self.{name}, which a "
                "hybridized block cannot do. Return it, and pass it to the next call as an argument."
            )


def _kept_symbols(root: Block) -> Iterator[tuple[Block, str, Node]]:
    for block in root._walk():
        for name, value in vars(block).items():
            yield from ((block, name, node) for node in _nodes_in(value))


def _nodes_in(value: object) -> Iterator[Node]:
    """The nodes of traced symbols. Free ones, such as a SymbolBlock's graph, have no types."""
    symbols = (array for array in arrays_in(value) if isinstance(array, Symbol))
    return (output.node for symbol in symbols for output in symbol._values if output.node.types)
