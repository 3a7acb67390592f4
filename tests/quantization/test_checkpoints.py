"""`quantize_model`, as MXNet's programs call it."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, sym
from gluonlike.contrib.quantization import quantize_model
from gluonlike.errors import ArgumentError

WEIGHTS = {"one": nd.ones((1, 1))}


def copied(data):
    return sym.FullyConnected(data, sym.var("one"), num_hidden=1, no_bias=True)


def result(symbol, inputs, **options):
    """For one example, which also calibrates."""
    arrays = {name: nd.array([[value]]) for name, value in inputs.items()}
    options = {"calib_mode": "naive", "calib_data": mx.io.NDArrayIter(arrays), "label_names": None} | options
    quantized, weights, _ = quantize_model(symbol, WEIGHTS, {}, **options)
    return quantized.eval(**arrays, **weights)[0].asscalar()


@pytest.mark.parametrize("as_dict", [False, True], ids=["iterator", "dict"])
def test_inputs_are_matched_by_name(as_dict):
    symbol, options = copied(sym.var("b")) - copied(sym.var("a")), {"data_names": ["b", "a"]}
    if as_dict:
        options["calib_data"] = [{"a": nd.array([[1]]), "b": nd.array([[100]])}]
    assert result(symbol, {"a": 1, "b": 100}, **options) == pytest.approx(99)


def test_variables_of_one_name_are_one_input():
    symbol = copied(sym.var("data")) + copied(sym.var("data"))
    assert result(symbol, {"data": 3}, data_names="data") == pytest.approx(6)


@pytest.mark.parametrize("mode", ["none", "naive"])
def test_a_state_may_leave_its_batch_size_open(mode):
    symbol = copied(copied(sym.zeros((0, 1))) + copied(sym.var("data")))
    assert result(symbol, {"data": 3}, calib_mode=mode) == pytest.approx(3)


def test_a_label_that_a_layer_reads_must_be_an_input():
    with pytest.raises(ArgumentError, match=r"no array for 'label'.*data_names"):
        result(copied(sym.var("data") + sym.var("label")), {"data": 3}, label_names=["label"])


def test_a_published_checkpoint_runs_in_a_module_at_a_quarter_of_the_size(real_data, tmp_path):
    prefix = real_data / "checkpoints" / "cifar_resnet20_v1"
    with np.load(f"{prefix}-ref.npz") as reference:
        data, expected = mx.io.NDArrayIter(reference["data"]), reference["out0"]
    quantized = quantize_model(*mx.model.load_checkpoint(prefix, 0), calib_mode="naive", calib_data=data)
    mx.model.save_checkpoint(tmp_path / "small", 0, *quantized)
    assert (tmp_path / "small-0000.params").stat().st_size < 0.27 * 1105597
    module = mx.mod.Module.load(tmp_path / "small", 0, label_names=None)
    module.bind(data.provide_data, for_training=False)
    np.testing.assert_allclose(module.predict(data).asnumpy(), expected, atol=0.03 * np.abs(expected).max())
