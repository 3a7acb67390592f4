"""Control flow: nodes that hold graphs of their own.

In a file, a subgraph has just the variables that it uses, and lists called `*_locs` say which input of
the node each one is. In memory, every body of an operator takes the same arguments in the same order.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gluonlike.core.attributes import coerce
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import FormatError

SUBGRAPH_COUNTS = {"_foreach": 1, "_while_loop": 2, "_cond": 3}

Subgraph = tuple[dict[str, Any], list[int]]
"""A subgraph as a file holds it, and which argument of the body each of its variables is."""

Writer = Callable[[Graph, int], Subgraph]
"""Describes a body so that it has variables for at least so many of its first arguments."""


class Description(NamedTuple):
    attributes: dict[str, str]
    subgraphs: list[dict[str, Any]]


def describe(op: Any, input_count: int, write: Writer) -> Description:
    """What a file says about a control-flow operator."""
    numbers: dict[str, Any] = {
        "num_args": input_count + SUBGRAPH_COUNTS[op.name],
        "num_outputs": len(op.output_names()),
    }
    if op.name == "_foreach":
        body, arguments = write(op.body, input_count)
        places = [arguments.index(position) for position in range(input_count)]
        first_outer = op.sliced + op.carried
        numbers |= {
            "num_out_data": len(op.body.outputs) - op.carried,
            "in_data_locs": places[: op.sliced],
            "in_state_locs": places[op.sliced : first_outer],
            "remain_locs": places[first_outer:],
        }
        subgraphs = [body]
    elif op.name == "_while_loop":
        (condition, tested), (body, arguments) = write(op.condition, 0), write(op.body, op.carried)
        numbers |= {
            "num_out_data": len(op.body.outputs) - op.carried,
            "max_iterations": op.max_iterations,
            "cond_input_locs": tested,
            "func_input_locs": arguments,
            "func_var_locs": [arguments.index(position) for position in range(op.carried)],
        }
        subgraphs = [condition, body]
    else:
        flag = Node(None)
        subgraphs, numbers["cond_input_locs"] = [write(Graph([flag], [Value(flag)]), 1)[0]], [0]
        for key, branch in ("then_input_locs", op.then_branch), ("else_input_locs", op.else_branch):
            subgraph, arguments = write(branch, 0)
            subgraphs.append(subgraph)
            numbers[key] = [position + 1 for position in arguments]
    return Description({key: str(value) for key, value in numbers.items()}, subgraphs)


def restore(
    name: str, texts: Mapping[str, str], subgraphs: Sequence[Graph], inputs: Sequence[Value]
) -> tuple[Op, list[Value]]:
    """The operator that a file describes, and its inputs."""
    if len(subgraphs) != SUBGRAPH_COUNTS[name]:
        raise FormatError(f"{name} needs {SUBGRAPH_COUNTS[name]} subgraphs, but has {len(subgraphs)}")
    restore_kind = {"_foreach": _foreach, "_while_loop": _while_loop, "_cond": _cond}[name]
    return restore_kind(texts, subgraphs, inputs)


def _foreach(
    texts: Mapping[str, str], subgraphs: Sequence[Graph], inputs: Sequence[Value]
) -> tuple[Op, list[Value]]:
    (body,) = subgraphs
    keys = "in_data_locs", "in_state_locs", "remain_locs"
    data, states, outer = (_positions(texts, key, len(body.inputs)) for key in keys)
    places = [*data, *states, *outer]
    if not data or sorted(places) != list(range(len(body.inputs))) or len(body.outputs) < len(states):
        raise FormatError(f"{', '.join(keys)} do not fit the subgraph")
    graph = Graph([body.inputs[place] for place in places], body.outputs)
    return REGISTRY["_foreach"](graph, len(data), len(states)), list(inputs)


def _while_loop(
    texts: Mapping[str, str], subgraphs: Sequence[Graph], inputs: Sequence[Value]
) -> tuple[Op, list[Value]]:
    condition, body = subgraphs
    tested = _sources(texts, "cond_input_locs", condition, len(inputs))
    used = _sources(texts, "func_input_locs", body, len(inputs))
    states = [used[place] for place in _positions(texts, "func_var_locs", len(used))]
    if len(condition.outputs) != 1 or not 0 < len(set(states)) == len(states) <= len(body.outputs):
        raise FormatError("the outputs of its subgraphs do not fit func_var_locs")
    if not (limit := texts.get("max_iterations", "")).isdecimal():
        raise FormatError(f"max_iterations is {limit!r}, which is no count")
    order = [*states, *(position for position in range(len(inputs)) if position not in states)]
    graphs = _taking(condition, tested, order), _taking(body, used, order)
    return REGISTRY["_while_loop"](*graphs, len(states), int(limit)), [inputs[position] for position in order]


def _cond(
    texts: Mapping[str, str], subgraphs: Sequence[Graph], inputs: Sequence[Value]
) -> tuple[Op, list[Value]]:
    condition, then_branch, else_branch = subgraphs
    tested, then_used, else_used = (
        _sources(texts, f"{kind}_input_locs", graph, len(inputs))
        for kind, graph in zip(("cond", "then", "else"), subgraphs, strict=True)
    )
    if len(condition.outputs) != 1 or len(then_branch.outputs) != len(else_branch.outputs):
        raise FormatError("it needs one condition, and as many outputs from one branch as from the other")
    known = {Value(node): inputs[position] for node, position in zip(condition.inputs, tested, strict=True)}
    for node in condition.nodes:
        copy = Node(node.op, [known[value] for value in node.inputs], node.name)
        known.update(zip(node.outputs, copy.outputs, strict=True))
    order = sorted({*then_used, *else_used})
    op = REGISTRY["_cond"](_taking(then_branch, then_used, order), _taking(else_branch, else_used, order))
    return op, [known[condition.outputs[0]], *(inputs[position] for position in order)]


def _positions(texts: Mapping[str, str], key: str, count: int) -> list[int]:
    try:
        positions: list[int] = list(coerce(texts[key], tuple[int, ...]))
    except (KeyError, ValueError):
        raise FormatError(f"{key} is missing, or is no list of integers") from None
    if not all(0 <= position < count for position in positions):
        raise FormatError(f"{key} is {texts[key]}, but there are only {count} inputs")
    return positions


def _sources(texts: Mapping[str, str], key: str, graph: Graph, count: int) -> list[int]:
    """For each variable of a subgraph, the input of the node that it stands for."""
    sources = _positions(texts, key, count)
    if not len(sources) == len(set(sources)) == len(graph.inputs):
        raise FormatError(f"{key} is {texts[key]}, but its subgraph has {len(graph.inputs)} variables")
    return sources


def _taking(graph: Graph, sources: Sequence[int], order: Sequence[int]) -> Graph:
    """The same function with an argument, used or not, for each of the node's inputs in `order`."""
    variables = dict(zip(sources, graph.inputs, strict=True))
    return Graph([variables.get(position) or Node(None) for position in order], graph.outputs)
