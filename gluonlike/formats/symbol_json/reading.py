"""Reading the graphs of every MXNet version since 0.8."""

import contextlib
import dataclasses
import graphlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

from gluonlike.core.attributes import coerce
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.op import Op, operator_class
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import FormatError, MXNetError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault, visible_start
from gluonlike.formats.safetensors import is_safetensors
from gluonlike.formats.symbol_json import limits, quantized, subgraphs
from gluonlike.formats.symbol_json.variables import (
    HINT_KEYS,
    annotation_key,
    default_annotations,
    implicit_variable,
)
from gluonlike.ops.graph_checks import GRAPH_CHECKS
from gluonlike.support.files import StrPath, settled

_OLDEST_VERSION = 800
_WITH_AUXILIARY_INPUTS = 900
_WITH_INITIALIZERS = 904
_WITH_NEGATIVE_AXES = 905

_NOT_ATTRIBUTES = ("num_args", "ctx", "is_int")
"""Files give operators these, but the inputs and the caller decide them."""

_IN_NUMPY_MODE = {
    "_linalg_det": "_npi_det",
    "_linalg_slogdet": "_npi_slogdet",
    "_maximum_scalar": "_npi_maximum_scalar",
    "_minimum_scalar": "_npi_minimum_scalar",
    "_split_v2": "_npi_split",
}
"""Operators that give other shapes or types there, and MXNet's second names for them."""


def load(path: StrPath) -> Graph:
    """The graph in a file. Raises `FormatError` if the file is damaged or of another kind."""
    source = f"'{os.fspath(path)}'"
    with _faults_of(source), open(settled(path), "rb") as file:
        text = _read_text(file)
    return loads(text, source)


def loads(text: str | bytes, source: str = "the JSON text") -> Graph:
    """The graph in `text`, whose inputs are its variables. Errors call the text `source`."""
    with _faults_of(source):
        document = _parse(text)
        outline = _outline(document, depth=0)
        if isinstance(flags := document.get("attrs"), dict) and flags.get("is_np_shape") == ["int", 1]:
            for record in outline.all_records():
                record.op = _IN_NUMPY_MODE.get(record.op, record.op)
        _check_operators(list(outline.all_records()))
        outputs = _build(outline, _version(document)).outputs
    return Graph([node for node in ancestors(value.node for value in outputs) if node.op is None], outputs)


def count_operators(path: StrPath) -> Counter[str]:
    """How often a file uses each operator, in subgraphs too, whether gluonlike has it or not."""
    with _faults_of(f"'{os.fspath(path)}'"), open(path, "rb") as file:
        records = _outline(_parse(_read_text(file)), depth=0).all_records()
    return Counter(record.op for record in records if record.op != "null")


def is_known(operator: str) -> bool:
    """Whether a file may use the operator of this name."""
    is_translated = operator in subgraphs.SUBGRAPH_COUNTS or operator in quantized.OPERATORS
    return is_translated or getattr(operator_class(operator), "in_mxnet", False)


@contextlib.contextmanager
def _faults_of(source: str) -> Iterator[None]:
    try:
        yield
    except FormatError as fault:
        raise FormatError(f"Cannot read a graph from {source}: {fault}.") from None


@dataclasses.dataclass
class _Record:
    """A node as the file describes it."""

    op: str
    name: str
    attributes: dict[str, str]
    inputs: list[tuple[int, int]]
    subgraphs: list["_Outline"]


@dataclasses.dataclass
class _Outline:
    """A graph as the file describes it. Its references lead to nodes that exist."""

    records: list[_Record]
    heads: list[tuple[int, int]]

    def all_records(self) -> Iterator[_Record]:
        for record in self.records:
            yield record
            for subgraph in record.subgraphs:
                yield from subgraph.all_records()


def _outline(document: dict[str, Any], depth: int) -> _Outline:
    count = len(document["nodes"])
    limits.check_size(count, depth)
    records = [_record(entry, position, count, depth) for position, entry in enumerate(document["nodes"])]
    heads = _references(document.get("heads"), "the graph's outputs", count)
    if not heads:
        raise FormatError("it has no outputs")
    return _Outline(records, heads)


def _check_operators(records: list[_Record]) -> None:
    used = {record.op for record in records} - {"null"}
    if unknown := sorted(name for name in used if not is_known(name)):
        raise FormatError(f"it uses operators that gluonlike does not have: {', '.join(unknown)}")
    limits.check_counts((record.name, record.attributes) for record in records if record.op != "null")


def _build(outline: _Outline, version: int) -> Graph:
    """The graph, with every variable in the file's order."""
    results: dict[int, list[Value]] = {}
    translation = quantized.Translation(record.op for record in outline.records)
    for position in _inputs_first(outline.records):
        record = outline.records[position]
        inputs = [_value(results[source], output) for source, output in record.inputs]
        try:
            if translation.takes(record.op, inputs):
                bodies = [_build(subgraph, version) for subgraph in record.subgraphs]
                texts = {key: text for key, text in record.attributes.items() if _is_for_operator(key)}
                results[position] = translation.add(record.op, record.name, texts, bodies, inputs)
            else:
                translation.require_plain(inputs)
                results[position] = _node(record, inputs, version).outputs
        except (MXNetError, ValueError, OverflowError) as error:
            raise FormatError(f"at node {record.name!r}, {str(error).removesuffix('.')}") from None
        if not results[position]:
            raise FormatError(f"node {record.name!r} has no outputs")
    variables = [results[at][0].node for at, record in enumerate(outline.records) if record.op == "null"]
    outputs = [_value(results[source], output) for source, output in outline.heads]
    translation.require_plain(outputs)
    return Graph(variables, outputs)


def _version(document: dict[str, Any]) -> int:
    match document.get("attrs"):
        case {"mxnet_version": ["int", int(version)]}:
            return version
        case {"mxnet_version": other}:
            raise FormatError(f"its version, {other!r}, is not of the form ['int', 10901]")
    return _OLDEST_VERSION


def _record(entry: Any, position: int, count: int, depth: int) -> _Record:
    match entry:
        case {"op": str(op), "name": str(name), "inputs": inputs}:
            attributes: dict[str, str] = {}
            for section in (entry.get(key, {}) for key in ("param", "attr", "attrs")):
                if not isinstance(section, dict) or not all(isinstance(v, str) for v in section.values()):
                    raise FormatError(f"the attributes of node {name!r} are not all strings")
                attributes |= section
            references = _references(inputs, f"the inputs of node {name!r}", count)
            return _Record(
                op, name, attributes, references, _subgraphs(entry.get("subgraphs", []), name, depth)
            )
    raise FormatError(f"node {position} lacks an operator, a name or a list of inputs")


def _references(entries: Any, what: str, count: int) -> list[tuple[int, int]]:
    if not isinstance(entries, list):
        raise FormatError(f"{what} are not a list")
    references = []
    for entry in entries:
        match entry:
            case [int(source), int(output), *_] if 0 <= source < count and output >= 0:
                references.append((source, output))
            case _:
                raise FormatError(f"{what} hold {entry!r}, which refers to none of its {count} nodes")
    return references


def _inputs_first(records: list[_Record]) -> list[int]:
    sources = {position: [source for source, _ in record.inputs] for position, record in enumerate(records)}
    # The file's own order is the program's, which decides the order of random draws.
    if all(source < position for position in sources for source in sources[position]):
        return list(sources)
    try:
        return list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        raise FormatError(f"node {records[error.args[1][0]].name!r} depends on itself") from None


def _value(results: list[Value], output: int) -> Value:
    if output >= len(results):
        name = results[0].node.name
        raise FormatError(f"it uses output {output} of node {name!r}, which has {len(results)}")
    return results[output]


def _node(record: _Record, inputs: list[Value], version: int) -> Node:
    texts = {annotation_key(key): text for key, text in record.attributes.items()}
    if record.op == "null":
        if inputs:
            raise FormatError("a variable has inputs")
        _check_shape(texts.get("__shape__"))
        return Node(None, name=record.name, annotations=texts)
    annotations = {key: texts.pop(key) for key in list(texts) if key.startswith("__")}
    for_inputs = {key: texts.pop(key) for key in list(texts) if key.endswith(HINT_KEYS)}
    if record.op in subgraphs.SUBGRAPH_COUNTS:
        bodies = [_build(subgraph, version) for subgraph in record.subgraphs]
        op, inputs = subgraphs.restore(record.op, texts, bodies, inputs)
    elif record.op == "_copy" and (checks := [c for c in GRAPH_CHECKS if c.annotation in annotations]):
        op = checks[0].from_attributes({checks[0].fields[0]: annotations.pop(checks[0].annotation)})
    else:
        op = _operator(REGISTRY[record.op], texts, version)
    if version < _WITH_AUXILIARY_INPUTS:
        absent = [name for name in op.input_names()[len(inputs) :] if name in op.auxiliary]
        inputs += [Value(implicit_variable(op, record.name, name, {})) for name in absent]
    op.check_input_count(len(inputs))
    for name, value in zip(op.input_names(), inputs, strict=False):
        if value.node.op is None:
            _annotate_input(value.node, op, name, for_inputs, version)
    return Node(op, inputs, record.name, annotations=annotations)


def _is_for_operator(key: str) -> bool:
    return not key.startswith("__") and not key.endswith(HINT_KEYS) and key not in _NOT_ATTRIBUTES


def _check_shape(text: str | None) -> None:
    try:
        coerce(text, tuple[int, ...] | None)
    except ValueError:
        raise FormatError(f"the shape {text!r} does not hold integers") from None


def _subgraphs(documents: Any, name: str, depth: int) -> list[_Outline]:
    if not isinstance(documents, list) or not all(
        isinstance(each, dict) and isinstance(each.get("nodes"), list) for each in documents
    ):
        raise FormatError(f"the subgraphs of node {name!r} are no list of graphs")
    return [_outline(document, depth + 1) for document in documents]


def _operator(op_class: type[Op], texts: dict[str, str], version: int) -> Op:
    if version < _WITH_NEGATIVE_AXES and op_class.name in ("argmax", "argmin") and texts.get("axis") == "-1":
        del texts["axis"]
    return op_class.from_attributes(
        {key: text for key, text in texts.items() if key in op_class.fields or key not in _NOT_ATTRIBUTES}
    )


def _annotate_input(variable: Node, op: Op, name: str, for_inputs: dict[str, str], version: int) -> None:
    """Old files keep on the operator, or leave out, what belongs on its variables."""
    for key in HINT_KEYS:
        if f"{name}_{key}" in for_inputs:
            variable.annotations[annotation_key(key)] = for_inputs[f"{name}_{key}"]
    if version < _WITH_INITIALIZERS:
        variable.annotations = default_annotations(op, name) | variable.annotations


def _read_text(file: BinaryIO) -> bytes:
    """All of a file, unless its start or its size shows that it is no graph."""
    head = file.read(HEAD_SIZE)
    _check_start(head)
    limits.check_length(os.fstat(file.fileno()).st_size)
    return head + file.read()


def _parse(text: str | bytes) -> dict[str, Any]:
    """The document, which has a list of nodes."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"Expected JSON text, but got {type(text).__name__}.")
    head = text[:HEAD_SIZE]
    _check_start(head.encode(errors="replace") if isinstance(head, str) else head)
    limits.check_length(len(text))
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text, strict=False)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON, or is cut short ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.get("nodes"), list):
        raise FormatError("it is JSON, but has no list of nodes")
    return document


def _check_start(head: bytes) -> None:
    if head.startswith(b"\x12\x01") or is_safetensors(head):
        raise FormatError("it holds arrays. Pass the -symbol.json file")
    if fault := lookalike_fault(head if len(head) >= HEAD_SIZE else visible_start(head)):
        raise FormatError(fault)
    # A zero byte or a byte-order mark begins UTF-16, which the parser takes too.
    if visible_start(head)[:1] not in b"{[\0\xff\xfe":
        raise FormatError(f"it is not JSON (it starts with {head[:16]!r})")
