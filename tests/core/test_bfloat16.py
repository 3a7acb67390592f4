"""bfloat16 as an element type. Expected values follow from its 8 bits of precision."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, nd, nn, sym
from gluonlike.errors import ArgumentError
from tests.kernels.support import run_python


def values_of(array):
    assert array.type.dtype.name == "bfloat16"
    return array.asnumpy().astype(float).tolist()


def test_ml_dtypes_is_imported_only_for_bfloat16():
    code = """
        import sys
        from gluonlike import nd, nn
        from gluonlike.contrib import amp
        amp.init("float16")
        layer = nn.Dense(2)
        layer.initialize()
        layer.hybridize()
        layer(nd.ones((1, 2)))
        print("ml_dtypes" in sys.modules)
    """
    assert run_python(code) == "False"


@pytest.mark.parametrize("name", ["bfloat16", np.dtype([("bfloat16", np.uint16)])], ids=["name", "mxnet"])
def test_arrays_round_to_even(name):
    array = nd.array([257, 259, 2.0**100], dtype=name)
    assert values_of(array) == [256, 260, 2.0**100]
    array[0] = array.asnumpy()[1]
    assert values_of(nd.array(array.asnumpy(), dtype=array.dtype)) == [260, 260, 2.0**100]
    assert values_of(nd.zeros(1 << 16, dtype=name) + 0.5)[-1] == 0.5


@pytest.mark.parametrize("size", [3, 1 << 15])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_scalar_takes_the_arrays_type_at_any_size(dtype, size):
    assert (nd.full(size, 0.1, dtype=dtype) == 0.1).min().asscalar() == 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_window_of_padding_alone_stays_finite(dtype):
    pooled = nd.Pooling(nd.ones((1, 8, 16, 16), dtype=dtype), kernel=(1, 1), pad=(1, 1), pool_type="max")
    assert np.isfinite(pooled.astype("float32").asnumpy()).all()


def test_indices_that_may_have_been_rounded_are_refused():
    table, indices = nd.ones((300, 200), dtype="bfloat16"), nd.array([257], dtype="bfloat16")
    for call in (
        lambda: nd.Embedding(indices, table, input_dim=300, output_dim=200),
        lambda: nd.take(table, indices),
        lambda: mx.gluon.loss.SoftmaxCrossEntropyLoss()(nd.ones((1, 300)), indices),
    ):
        with pytest.raises(ArgumentError, match="bfloat16 tells apart"):
            call().asnumpy()


def network():
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(3, in_units=2), nn.BatchNorm(in_channels=3))
    net.initialize()
    return net


@pytest.mark.parametrize("suffix", ["params", "safetensors"])
def test_weights_keep_their_type_in_files_and_fill_a_float32_model(tmp_path, suffix):
    net, wide, x = network(), network(), nd.ones((1, 2), dtype="bfloat16")
    net.cast("bfloat16")
    assert net[1].running_mean.dtype == np.float32
    net.hybridize()
    expected = values_of(net(x))
    net.save_parameters(tmp_path / f"w.{suffix}")
    wide.load_parameters(tmp_path / f"w.{suffix}")
    assert_array_equal(
        wide[0].weight.data().asnumpy(), np.float32(values_of(net[0].weight.data())), strict=True
    )
    symbol_file, param_file = net.export(tmp_path / "net", format=suffix)
    assert values_of(nn.SymbolBlock.imports(symbol_file, "data", param_file)(x)) == expected
    assert values_of(pickle.loads(pickle.dumps(net))(x)) == expected


def test_files_open_in_a_process_that_has_not_met_the_type(tmp_path):
    array = nd.array([1, -2.5], dtype="bfloat16")
    nd.save(tmp_path / "a.safetensors", [array])
    (tmp_path / "a.pickle").write_bytes(pickle.dumps((array, sym.var("x").astype("bfloat16"))))
    code = f"""
        import pickle, pathlib
        from gluonlike import nd
        (first,) = nd.load({str(tmp_path / "a.safetensors")!r})
        second, symbol = pickle.loads(pathlib.Path({str(tmp_path / "a.pickle")!r}).read_bytes())
        total = first + second + symbol.eval(x=nd.ones(2))[0]
        print(total.type.dtype, total.asnumpy().tolist())
    """
    assert run_python(code) == "bfloat16 [3.0, -4.0]"


@pytest.mark.parametrize("multi_precision", [False, True])
def test_training_resumes_and_a_wide_copy_keeps_small_steps(tmp_path, multi_precision):
    weight = nn.Parameter("weight", shape=(1,), dtype="bfloat16", init="ones")
    weight.initialize()
    options = {"learning_rate": 2**-11, "momentum": 0.5, "multi_precision": multi_precision}
    for step in range(16):
        trainer = Trainer([weight], "sgd", options)
        if step:
            trainer.load_states(tmp_path / "states")
        with autograd.record():
            loss = weight.data() * 1
        loss.backward()
        trainer.step(1)
        trainer.save_states(tmp_path / "states")
    moved = sum(2**-10 * (1 - 0.5**step) for step in range(1, 17))
    assert_allclose(values_of(weight.data()), 1 - moved * multi_precision, atol=2**-9)
