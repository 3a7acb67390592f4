"""Graphs as text."""

from collections.abc import Mapping

from gluonlike.core.graph import Graph, Node, Value


def listing(title: str, graph: Graph, remarks: Mapping[Node, str]) -> str:
    """One line per node, in the manner of a Python function."""
    names: dict[Value, str] = {}
    for node in *graph.inputs, *graph.nodes:
        for value in node.outputs:
            names[value] = f"v{len(names)}"

    def declared(node: Node) -> str:
        return ", ".join(f"{names[value]}: {value.type}" for value in node.outputs)

    lines = [
        f"{title}(",
        *(f"    {declared(node)},  # {node.name}".removesuffix("  # ") for node in graph.inputs),
        "):",
    ]
    for node in graph.nodes:
        remark = ", ".join(filter(None, [remarks[node], node.name]))
        arguments = ", ".join(names[value] for value in node.inputs)
        lines.append(f"    {declared(node)} = {repr(node.op).removesuffix('()')}({arguments})  # {remark}")
    lines.append(f"    return {', '.join(names[value] for value in graph.outputs)}")
    return "\n".join(lines)
