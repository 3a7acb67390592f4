"""Writing graphs that MXNet 1.9 loads."""

import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any

from gluonlike.core.attributes import to_text
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.naming import Hint, NameManager
from gluonlike.core.numpy_mode import mode
from gluonlike.core.op import Op, is_numpy_operator
from gluonlike.core.operand import REGISTRY, operator_named
from gluonlike.formats.symbol_json import subgraphs
from gluonlike.formats.symbol_json.lowering import lower
from gluonlike.ops.graph_checks import GraphCheck
from gluonlike.support.files import StrPath, atomic_write

_VERSION = 10901

_OUTPUT_COUNTS = {
    "BatchNorm": 3,
    "_contrib_SyncBatchNorm": 3,
    "InstanceNorm": 3,
    "LayerNorm": 3,
    "GroupNorm": 3,
    "BatchNorm_v1": 3,
    "Correlation": 3,
    "SpatialTransformer": 3,
    "BilinearSampler": 2,
    "CTCLoss": 2,
    "GridGenerator": 2,
    "Dropout": 2,
    "L2Normalization": 2,
    "LRN": 2,
    "ROIPooling": 2,
    "_contrib_box_nms": 2,
}
"""MXNet counts the outputs that only its backward pass sees."""

_AMP_CASTS = ("amp_cast", "amp_multicast")
_COUNTS_ITS_INPUTS = frozenset(
    {"Concat", "stack", "add_n", "UpSampling", "_rnn_param_concat"}
    | {
        f"_npi_{name}"
        for name in ("einsum", "concatenate", "stack", "vstack", "hstack", "dstack", "column_stack")
    }
    | {f"_np_atleast_{count}d" for count in (1, 2, 3)}
)


def dumps(outputs: Sequence[Value], remove_amp_cast: bool = False) -> str:
    """The JSON text of the graph that computes `outputs`."""
    bypassed = _AMP_CASTS if remove_amp_cast else ()
    heads = lower(outputs, bypassed)
    document = _document(ancestors(value.node for value in heads), heads, bypassed)
    document["attrs"] = {"mxnet_version": ["int", _VERSION]}
    if mode.shape or any(
        is_numpy_operator(node["op"]) and not REGISTRY[node["op"]].in_nd for node in document["nodes"]
    ):
        document["attrs"]["is_np_shape"] = ["int", 1]
    # MXNet's reader knows no \u escapes.
    return json.dumps(document, indent=2, ensure_ascii=False)


def save(path: StrPath, outputs: Sequence[Value], remove_amp_cast: bool = False) -> None:
    """Write the graph to a file. If that fails, the old file stays whole."""
    text = dumps(outputs, remove_amp_cast)
    with atomic_write(path) as file:
        file.write(text.encode())


def attribute_texts(node: Node) -> dict[str, str]:
    """The node's attributes and annotations, as a file holds them."""
    texts = _operator_texts(node.op, len(node.inputs)) if node.op else {}
    return dict(sorted((texts | node.annotations).items()))


def _document(nodes: Sequence[Node], heads: Sequence[Value], bypassed: Sequence[str]) -> dict[str, Any]:
    positions = {node: position for position, node in enumerate(nodes)}
    named = zip(nodes, _names(nodes), strict=True)
    return {
        "nodes": [_describe(node, name, positions, bypassed) for node, name in named],
        "arg_nodes": [positions[node] for node in nodes if node.op is None],
        "node_row_ptr": list(itertools.accumulate(map(_output_count, nodes), initial=0)),
        "heads": [[positions[value.node], value.position, 0] for value in heads],
    }


def _subgraph(body: Graph, required: int, bypassed: Sequence[str]) -> subgraphs.Subgraph:
    # MXNet wants each output to be a node of its own.
    heads = [
        Value(Node(operator_named("_copy"), [value], Hint("result")))
        for value in lower(body.outputs, bypassed)
    ]
    nodes = ancestors(value.node for value in heads)
    unused = [node for node in body.inputs[:required] if node not in nodes]
    nodes[-1:-1] = unused
    document = _document(nodes, heads, bypassed)
    if unused:  # This makes them variables of the subgraph, though nothing reads them.
        document["nodes"][-1]["control_deps"] = [nodes.index(node) for node in unused]
    arguments = [body.inputs.index(node) for node in nodes if node.op is None]
    for position, argument in zip(document["arg_nodes"], arguments, strict=True):
        document["nodes"][position]["name"] = f"argument{argument}"
    return document, arguments


def _operator_texts(op: Op, input_count: int) -> dict[str, str]:
    if op.name in subgraphs.SUBGRAPH_COUNTS:
        return {}  # Its attributes say where things are in a file, so they come with its subgraphs.
    if isinstance(op, GraphCheck):
        return {op.annotation: to_text(getattr(op, op.fields[0]))}
    texts = {field: to_text(value) for field, value in op.attributes.items()}
    if op.name in _COUNTS_ITS_INPUTS:
        texts["num_args"] = str(input_count)
    return texts


def _names(nodes: Sequence[Node]) -> list[str]:
    """The nodes' own names, and unused automatic ones where they have none."""
    taken = {node.name for node in nodes if not isinstance(node.name, Hint)}
    automatic, names = NameManager(), []
    for node in nodes:
        name = automatic.get(node.name, "variable")
        while name != node.name and name in taken:
            name = automatic.get(node.name, "variable")
        taken.add(name)
        names.append(name)
    return names


def _describe(node: Node, name: str, positions: dict[Node, int], bypassed: Sequence[str]) -> dict[str, Any]:
    operator = "null" if node.op is None else "_copy" if isinstance(node.op, GraphCheck) else node.op.name
    description: dict[str, Any] = {"op": operator, "name": name}
    if texts := attribute_texts(node):
        description["attrs"] = texts
    input_names = node.op.input_names() if node.op else ()
    updated = [input_names.index(name) for name in node.op.auxiliary] if node.op else []
    description["inputs"] = [
        [positions[value.node], value.position, int(index in updated)]
        for index, value in enumerate(node.inputs)
    ]
    if node.op and node.op.name in subgraphs.SUBGRAPH_COUNTS:
        write = functools.partial(_subgraph, bypassed=bypassed)
        attributes, description["subgraphs"] = subgraphs.describe(node.op, len(node.inputs), write)
        description["attrs"] = texts | attributes
    return description


def _output_count(node: Node) -> int:
    return _OUTPUT_COUNTS.get(node.op.name, len(node.op.output_names())) if node.op else 1
