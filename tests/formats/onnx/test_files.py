"""What `export_onnx` writes besides the graph, and how it fails."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError, DTypeError, MXNetError, ShapeError, UninitializedError
from gluonlike.formats.onnx import writing
from gluonlike.model_zoo.pretrained import Preprocessing, describe
from tests.formats.onnx.support import Exported, Function, exported, normal


def dense():
    net = nn.Dense(40, in_units=30, prefix="layer_")
    net.initialize()
    return net


def test_classes_and_preprocessing_go_into_the_metadata(tmp_path):
    net = describe(nn.Dense(2), ['a "cat"', "Möwe\n"], Preprocessing(8, 10))
    net.initialize()
    model = exported(tmp_path, net, metadata={"author": "me", "epochs": [1, 2]})
    assert model.shapes == [(None, 3, 8, 8)]
    assert json.loads(model.metadata["classes"]) == ['a "cat"', "Möwe\n"]
    assert Preprocessing(**json.loads(model.metadata["preprocessing"])) == net.preprocess
    assert (model.metadata["author"], model.metadata["epochs"]) == ("me", "[1, 2]")


def test_inputs_outputs_and_parameters_have_their_names(tmp_path):
    model = exported(tmp_path, dense(), normal(1, 30))
    assert (list(model.inputs), list(model.outputs)) == (["data"], ["output"])
    assert {each.name for each in model.model.graph.initializer} == {"layer_weight", "layer_bias"}
    model = exported(tmp_path, net := dense(), normal(1, 30), input_names="layer_bias", output_names="größe")
    assert (list(model.inputs), list(model.outputs)) == (["layer_bias"], ["größe"])
    model.assert_matches(net, normal(2, 30))


def test_what_an_unrolled_loop_makes_of_a_weight_is_stored_once(tmp_path):
    weight = normal(20, 20)
    block = Function(lambda F, x: sum(F.dot(x * step, weight.T * 2) for step in range(5)))
    model = exported(tmp_path, block, normal(1, 20))
    assert [each.dims for each in model.model.graph.initializer].count([20, 20]) == 1
    model.assert_matches(block, normal(3, 20))


def test_an_output_may_be_an_input_a_constant_or_a_repeat(tmp_path):
    block = Function(lambda F, x, unused, factor: [x, {"ones": F.ones(2)}, (y := x * factor), y])
    model = exported(tmp_path, block, normal(3), normal(2), 4)
    assert list(model.outputs) == ["output0", "output1", "output2", "output3"]
    model.assert_matches(block, normal(5), normal(2), 4)


def test_the_example_defaults_to_the_latest_hybridized_call_and_the_mode_is_prediction(tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Dropout(0.5), nn.BatchNorm())
    net.initialize()
    with pytest.raises(ArgumentError, match="pass example inputs after the path"):
        exported(tmp_path, net)
    net.hybridize()
    with autograd.record():
        net(normal(4, 3) + 5)
        model = exported(tmp_path, net, dynamic=False)
    model.assert_matches(net, normal(4, 3))


def test_what_an_override_of_forward_adds_is_exported(tmp_path):
    class Doubled(nn.Dense):
        def forward(self, x):
            return super().forward(x) * 2

    (net := Doubled(3)).initialize()
    exported(tmp_path, net, normal(1, 2)).assert_matches(net, normal(4, 2))


def test_large_weights_go_into_a_second_file_that_moves_with_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MOST_INLINE_BYTES", 4000)
    (net := nn.HybridSequential()).add(dense(), nn.Dense(50))
    net[1].initialize()
    (tmp_path / "first").mkdir()
    net.export_onnx(tmp_path / "first" / "large.onnx", normal(1, 30))
    folder = shutil.move(tmp_path / "first", tmp_path / "second")
    assert (folder / "large.onnx").stat().st_size < 4000 < (folder / "large.onnx.data").stat().st_size
    Exported(folder / "large.onnx").assert_matches(net, normal(2, 30))


def test_a_failed_write_keeps_both_old_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MOST_INLINE_BYTES", 4000)
    dense().export_onnx(tmp_path / "large.onnx", normal(1, 30))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill_the_disk(path, write=writing.atomic_write):
        if str(path).endswith(".onnx"):
            raise OSError(28, "No space left on device")
        return write(path)

    monkeypatch.setattr(writing, "atomic_write", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        dense().export_onnx(tmp_path / "large.onnx", normal(1, 30))
    assert len(before) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("inputs", "options", "error", "message"),
    [
        ([normal(1, 29)], {}, ShapeError, r"\(1, 29\)"),
        ([np.ones((1, 30))], {}, DTypeError, r"inputs\[0\] .*Convert it with nd.array"),
        ([normal(1, 30)], {"input_names": ["a", "b"]}, ArgumentError, "input_names must have one name"),
        ([normal(1, 30)], {"output_names": "data"}, ArgumentError, "a name of its own"),
        ([normal(1, 30)], {"metadata": {"net": object()}}, ArgumentError, "metadata 'net' cannot be"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, inputs, options, error, message):
    with pytest.raises(error, match=message):
        dense().export_onnx(tmp_path / "model.onnx", *inputs, **options)
    assert not list(tmp_path.iterdir())


def test_parameters_without_values_are_refused(tmp_path):
    with pytest.raises(UninitializedError, match="weight"):
        nn.Dense(2).export_onnx(tmp_path / "model.onnx", nd.ones((1, 2)))


def test_without_onnx_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(MXNetError, match="pip install onnx"):
        dense().export_onnx(tmp_path / "model.onnx", normal(1, 30))


def test_the_command_line_loads_no_converter_until_it_exports():
    code = "import sys, gluonlike.cli.parser; print([name for name in sys.modules if 'onnx' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
