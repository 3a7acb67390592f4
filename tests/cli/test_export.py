"""`gluonlike export`."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import gluonlike as mx
from gluonlike.cli import main
from gluonlike.data.text import Vocabulary
from gluonlike.formats.onnx import runtime
from gluonlike.model_zoo.language_model import Architecture, SavedModel, WordLanguageModel
from gluonlike.model_zoo.language_model.saved import copy_weights
from gluonlike.model_zoo.pretrained import Preprocessing, write_meta
from tests.formats.onnx.support import Exported, normal


@pytest.fixture(autouse=True)
def checkpoint(tmp_path, monkeypatch):
    """`pair` adds a row of its table to `x`. The table is all ones at epoch 1, and all twos at epoch 2."""
    monkeypatch.chdir(tmp_path)
    symbol = mx.sym.var("x") + mx.sym.Embedding(mx.sym.var("ids"), input_dim=2, output_dim=3, name="table")
    for epoch in 1, 2:
        mx.model.save_checkpoint("pair", epoch, symbol, {"table_weight": mx.nd.full((2, 3), epoch)}, {})


def export(command):
    return main(["export", *command.split()])


def difference_in(text):
    return float(re.search("Largest difference in ONNX Runtime: (.*),", text)[1])


def test_a_classifier_with_a_description_needs_no_shape(capsys):
    net = mx.nn.HybridSequential()
    net.add(mx.nn.Conv2D(2, 3), mx.nn.GlobalAvgPool2D(), mx.nn.Flatten())
    net.initialize()
    net.optimize_for(normal(1, 3, 8, 8))
    net.export("net")
    write_meta("net", ["cat", "dog"], Preprocessing(8))
    assert export("net --out net.onnx") == 0
    printed = capsys.readouterr().out
    assert "Input  data (any, 3, any, any)\nOutput output (any, 2)\n" in printed
    assert difference_in(printed) < 1e-6
    model = Exported("net.onnx")
    assert json.loads(model.metadata["classes"]) == ["cat", "dog"]
    model.assert_matches(net, normal(2, 3, 5, 9))


@pytest.mark.parametrize(("options", "added", "batch"), [("", 2, None), ("--epoch 1 --static", 1, 4)])
def test_shapes_go_by_name_or_by_position(options, added, batch):
    assert export(f"pair-symbol.json --shape ids=4:int32 --shape 4,3 --out a.onnx {options}") == 0
    model = Exported("a.onnx")
    assert model.shapes == [(batch, 3), (batch,)]
    assert model.run(mx.nd.zeros((4, 3)), mx.nd.ones(4, dtype="int32"))[0].tolist() == [[added] * 3] * 4


def test_a_language_model_takes_its_state_and_names_its_tokens():
    vocabulary, architecture = Vocabulary(Counter("aab")), Architecture(embedding_size=4, hidden_size=4)
    net = WordLanguageModel(len(vocabulary), architecture)
    net.initialize()
    SavedModel(architecture, vocabulary, copy_weights(net)).save("words.lm")
    assert export("words.lm --out words.onnx") == 0
    model = Exported("words.onnx")
    assert [*model.inputs, *model.outputs] == [
        "tokens",
        "hidden",
        "cell",
        "scores",
        "next_hidden",
        "next_cell",
    ]
    assert json.loads(model.metadata["vocabulary"]) == ["<unk>", "a", "b"]
    model.assert_matches(net, mx.nd.array([[0, 1, 2]], dtype="int64"), [normal(2, 3, 4), -normal(2, 3, 4)])


def test_the_printed_difference_is_measured(monkeypatch, capsys):
    run = runtime.Session.__call__
    monkeypatch.setattr(runtime.Session, "__call__", lambda *arguments: [run(*arguments)[0] + 0.25])
    export("pair --shape 4,3 --shape 4 --out a.onnx")
    assert difference_in(capsys.readouterr().out) == 0.25


def test_without_onnx_runtime_it_says_that_nothing_was_compared(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert export("pair --shape 4,3 --shape 4 --out a.onnx") == 0
    assert "It has not been run" in capsys.readouterr().out


def test_a_file_is_replaced_only_on_request(capsys):
    Path("a.onnx").write_text("mine")
    assert export("pair --shape 4,3 --shape 4 --out a.onnx") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path("a.onnx").read_text() == "mine"
    assert export("pair --shape 4,3 --shape 4 --out a.onnx --overwrite") == 0
    assert list(Exported("a.onnx").inputs) == ["x", "ids"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("pair", "for each of the 2 variables without weights: x, ids"),
        ("pair --shape y=4,3 --shape 4", "for each of the 2 variables"),
        ("pair --shape 4x3 --shape 4", "positive sizes between commas"),
        ("pair --shape 4,3:real --shape 4", "'real' is not an element type"),
        ("pair --shape 4,5 --shape 4", r"\(4, 5\)"),
        ("pair --epoch 7", "pair-0007.params"),
        ("pair --weights pair-0001.params", "Leave out --weights"),
        ("pair-0001.params", "holds only weights"),
        ("./absent", "absent-symbol.json"),
        ("resnet18_v1 --epoch 1", "--epoch is for the prefix"),
        ("pair --out absent/a.onnx", "a folder that exists"),
    ],
)
def test_a_mistake_ends_in_one_line_and_writes_nothing(command, message, capsys):
    assert export(f"--out a.onnx {command}") == 1
    assert re.fullmatch(f"gluonlike: error: .*{message}.*\n", capsys.readouterr().err)
    assert not Path("a.onnx").exists()
