"""`mx.onnx.export_model`."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError
from tests.formats.onnx.support import Exported

WEIGHTS = {"fc_weight": mx.nd.array([[1, 2], [0, -1]]), "fc_bias": mx.nd.array([0, 3])}
SYMBOL = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="fc"), name="softmax")
ROWS, PROBABILITIES = mx.nd.array([[0, 1], [3 + np.log(3), 0]]), [[0.5, 0.5], [0.75, 0.25]]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_checkpoint_of_module_is_exported_without_its_label():
    mx.model.save_checkpoint("net", 3, SYMBOL, WEIGHTS, {})
    assert mx.onnx.export_model("net-symbol.json", "net-0003.params", [(2, 2)]) == "model.onnx"
    model = Exported("model.onnx")
    assert (model.inputs, model.outputs) == ({"x": [2, 2]}, {"softmax_output": [2, 2]})
    np.testing.assert_allclose(model.run(ROWS)[0], PROBABILITIES, 1e-6)


@pytest.mark.parametrize("params", [WEIGHTS, [WEIGHTS, {}], {f"arg:{k}": v for k, v in WEIGHTS.items()}])
@pytest.mark.parametrize("shapes", [None, [(None, 2)]])
def test_sizes_are_dynamic_on_request(params, shapes):
    path = mx.contrib.onnx.export_model(SYMBOL, params, [(1, 2)], [np.float32], "a.onnx", False, True, shapes)
    np.testing.assert_allclose(Exported(path).run(ROWS)[0], PROBABILITIES, 1e-6)


def test_the_older_names_and_the_other_options_take_effect(capsys):
    total = (mx.sym.var("a") + mx.sym.cast(mx.sym.var("b"), "int32")) * 2
    options = {"verbose": True, "run_shape_inference": True}
    model = Exported(
        mx.onnx.export_model(total, {}, input_shape=[(1,)] * 2, input_type=["int32", "float32"], **options)
    )
    assert model.run(mx.nd.array([2], dtype="int32"), mx.nd.array([1.5]))[0].tolist() == [6]
    assert model.model.graph.value_info
    assert "model.onnx: from a, b to" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"in_shapes": None}, r"one entry for each variable that params lacks \(x\)"),
        ({"in_shapes": (1, 2)}, "one entry for each"),
        ({"in_shapes": [(None, 2)]}, "one entry for each"),
        ({"params": {"fc_bias": WEIGHTS["fc_bias"]}}, r"\(x, fc_weight\)"),
        ({"params": None}, "params must be a file"),
        ({"sym": mx.nn.Dense(2)}, "A block has a method export_onnx"),
        ({"dynamic_input_shapes": [(None, 2)]}, "only with dynamic=True"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ArgumentError, match=message):
        mx.onnx.export_model(**{"sym": SYMBOL, "params": WEIGHTS, "in_shapes": [(1, 2)]} | changes)
