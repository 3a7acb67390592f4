"""Whatever a graph file holds, reading it gives a graph or a `FormatError`, and takes little memory."""

import json
import random
import tracemalloc
from pathlib import Path

import pytest

from gluonlike import sym
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import FormatError
from gluonlike.formats.symbol_json import limits

TESTS = Path(__file__).parents[1]
SAMPLES = [
    TESTS / "nn/recorded/convnet-symbol.json",
    *sorted(TESTS.glob("symbolic/control_flow/recorded/*.json")),
]
TEXTS = [
    "",
    "0",
    "-1",
    "1",
    "3",
    "1e999",
    "nan",
    "9" * 12,
    "9" * 400,
    "None",
    "True",
    "()",
    "(1, [)",
    "__import__",
]
ODDITIES = [None, True, -1, 0, 1, 2, 10**12, 0.5, [], {}, [[]], [0, 0], "null", "RNN", "_foreach", *TEXTS]


def graph(*nodes):
    return {"nodes": [{"op": "null", "name": "x", "inputs": []}, *nodes], "heads": [[len(nodes), 0]]}


def node(op, **fields):
    return {"op": op, "name": "n", "inputs": [[0, 0]], **fields}


def nested(depth):
    return graph(node("_foreach", subgraphs=[nested(depth - 1)])) if depth else graph()


def places(document):
    for key in document if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from places(document[key])


def is_read(document):
    try:
        return len(sym.load_json(json.dumps(document)).list_outputs()) > 0
    except FormatError:
        return False


FAULTS = {
    "HTML": "\ufeff<!DOCTYPE html>",
    "Git LFS": "version https://git-lfs.github.com/spec/v1\n",
    "not JSON .it starts with b'Not Found": "Not Found" + " " * 3_000_000,
    "num_outputs is '1000000000'.*limit": graph(node("split", attrs={"num_outputs": "1000000000"})),
    "passes the limit": graph(*[node("split", attrs={"num_outputs": "100000"})] * 50),
    "'n' has no outputs": graph(node("split", attrs={"num_outputs": "0"})),
    "nested more than 32": nested(40),
    "does not have: Inner, Outer": graph(node("Outer"), node("_foreach", subgraphs=[graph(node("Inner"))])),
    "shape 'wide' does not hold": graph(node("null", inputs=[], attrs={"__shape__": "wide"})),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_named_with_its_fault_before_memory_is_spent(fault, tmp_path):
    content, path = FAULTS[fault], tmp_path / "bad.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=rf"bad\.json.*{fault}"):
            sym.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_NODES"])
def test_a_file_beyond_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(FormatError, match="the limit is 5"):
        sym.load(SAMPLES[0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_is_read(encoding, tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(graph(node("relu"))), encoding)
    assert sym.load(tmp_path / "g.json").list_outputs() == ["n_output"]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_changed_or_missing_field_gives_a_graph_or_a_format_error(path):
    generator, text, outcomes = random.Random(0), path.read_text(), set()
    for _ in range(150):
        holder, key = generator.choice(list(places(document := json.loads(text))))
        if generator.random() < 0.2:
            del holder[key]
        else:
            holder[key] = generator.choice(ODDITIES)
        outcomes.add(is_read(document))
    assert outcomes == {True, False}


def test_any_text_for_an_attribute_gives_a_graph_or_a_format_error():
    generator, outcomes = random.Random(0), set()
    for name, op in sorted(REGISTRY.items()):
        for field in op.fields if op.in_mxnet and name == op.name else ():
            attributes = {each: "1" for each in op.fields if each not in op.defaults}
            for text in generator.choice(TEXTS), "9" * 12:  # Any field may count something.
                attributes[field] = text
                outcomes.add(is_read(graph(node(name, attrs=attributes, inputs=[[0, 0]] * len(op.inputs)))))
    assert outcomes == {True, False}
