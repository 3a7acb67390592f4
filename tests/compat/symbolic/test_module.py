import logging
import re

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, sym
from gluonlike.errors import ArgumentError, AutogradError, CheckpointError, MXNetError, ShapeError
from tests.compat.symbolic import portable

OPTIONS = {"learning_rate": 0.3, "momentum": 0.9, "wd": 0.1}


def fit(module, **options):
    module.fit(portable.batches(mx), **{"optimizer_params": OPTIONS} | options)
    return module


def fresh(**options):
    symbol = portable.classifier(mx)
    values = portable.initial_values(mx, symbol, data=(6, 5), softmax_label=(6,))
    return fit(mx.mod.Module(symbol), arg_params=values, **options)


def batch(*arrays, label=None):
    return mx.io.DataBatch([nd.array(array) for array in arrays], label)


@pytest.mark.parametrize("label_names", [None, ["softmax_label"]])
def test_a_checkpoint_predicts_batches_of_any_size_without_binding(recorded, tmp_path, label_names):
    fresh(num_epoch=3, epoch_end_callback=mx.callback.do_checkpoint(tmp_path / "fitted", period=3))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fitted-0003.params", "fitted-symbol.json"]
    module = mx.mod.Module.load(tmp_path / "fitted", 3, label_names=label_names)
    data = portable.seeded("data", (14, 5)) + (np.arange(14) % 3)[:, None]
    for size in 1, 14, 2:
        predicted = module.predict(data[:size]).asnumpy()
        np.testing.assert_allclose(predicted, recorded("fitted")["predicted"][:size], atol=1e-4)
        assert module.output_shapes == [("softmax_output", (size, 3))]


def test_a_resumed_run_is_mxnets_unbroken_one(recorded, tmp_path):
    fresh(num_epoch=1).save_checkpoint(tmp_path / "m", 1, save_optimizer_states=True, format="safetensors")
    module = mx.mod.Module.load(tmp_path / "m", 1, load_optimizer_states=True)
    with pytest.warns(UserWarning, match="keep them"):
        fit(module, begin_epoch=1, num_epoch=3)
    for name, value in portable.as_numpy(*module.get_params()).items():
        np.testing.assert_allclose(value, recorded("fitted")[name], atol=1e-4, err_msg=name)


def test_loaded_states_leave_the_new_learning_rate(tmp_path):
    module = fresh(num_epoch=1)
    module.save_optimizer_states(tmp_path / "states")
    module.init_optimizer(optimizer_params=OPTIONS | {"learning_rate": 0.01}, force_init=True)
    module.load_optimizer_states(tmp_path / "states")
    assert (module._optimizer.learning_rate, module._optimizer.num_update) == (0.01, 3)


def test_fine_tuning_keeps_the_given_layers_and_initializes_the_rest():
    base = sym.FullyConnected(sym.var("data"), num_hidden=2, name="base")
    module = mx.mod.Module(sym.FullyConnected(base, bias=sym.var("b", init="ones"), num_hidden=1, name="new"))
    module.bind([("data", (1, 1))])
    given = {"base_weight": nd.array([[3], [4]]), "old_weight": nd.ones(1)}
    module.init_params(mx.init.Constant(2), given, allow_missing=True)
    assert module.predict(np.ones((1, 1))).asscalar() == 2 * 3 + 2 * 4 + 1


def test_parameters_that_do_not_fit_change_nothing(tmp_path):
    module = fresh(num_epoch=1)
    arguments, states = module.get_params()
    zeros = {name: array * 0 for name, array in arguments.items()}
    with pytest.raises(CheckpointError, match="fc2_weight"):
        module.set_params(zeros | {"fc2_weight": nd.ones((9, 9))}, states)
    with pytest.raises(CheckpointError, match="lack bn_moving_mean"):
        module.set_params(zeros, {})
    nd.save(tmp_path / "other", zeros)
    with pytest.raises(CheckpointError, match=r"other.*arg: or aux:"):
        module.load_params(tmp_path / "other")
    np.testing.assert_equal(portable.as_numpy(*module.get_params()), portable.as_numpy(arguments, states))


def test_states_are_kept_between_batches():
    module = mx.mod.Module(sym.var("data") + sym.var("total", shape=(0, 1)), state_names=["total"])
    module.bind([("data", (2, 1))], for_training=False)
    module.init_params()
    for _ in range(3):
        module.forward(batch([[1], [2]]))
        module.set_states(module.get_outputs())
    assert module.get_states()[0].asnumpy().tolist() == [[3], [6]]
    module.set_states(value=5)
    module.forward(batch([[1], [2]]))
    assert module.get_outputs()[0].asnumpy().tolist() == [[6], [7]]


def test_batches_are_divided_by_workload_along_their_batch_axis():
    symbol = sym.relu(sym.var("data"), __layout__="TN")
    module = mx.mod.Module(symbol, context=[mx.cpu(0), mx.cpu(1)], work_load_list=[1, 3])
    module.bind([mx.io.DataDesc("data", (2, 4), layout="TN")], for_training=False)
    module.init_params()
    module.forward(batch(values := np.arange(8).reshape(2, 4)))
    assert [part.shape for part in module.get_outputs(merge_multi_context=False)[0]] == [(2, 1), (2, 3)]
    assert module.get_outputs()[0].asnumpy().tolist() == values.tolist()


def test_mistakes_name_their_remedy():
    symbol = portable.classifier(mx)
    with pytest.raises(ArgumentError, match=r"'image'.*may be data, softmax_label"):
        mx.mod.Module(symbol, ["image"])
    module = mx.mod.Module(symbol, label_names=["misspelt"])
    with pytest.raises(ShapeError, match=r"bind\(\) first"):
        module.init_params()
    module.bind([("data", (2, 5))])
    with pytest.raises(MXNetError, match="init_params"):
        module.forward(batch(np.ones((2, 5))))
    module.init_params()
    with pytest.raises(AutogradError, match="is_train=True"):
        module.backward()
    with pytest.raises(ArgumentError, match="needs the label softmax_label"):
        module.forward_backward(batch(np.ones((2, 5)), label=[nd.ones(2)]))
    with pytest.raises(MXNetError, match="init_optimizer"):
        module.update()
    with pytest.raises(ShapeError, match="fc1"):
        module.predict(np.ones((2, 6)))


def test_the_log_has_mxnets_lines(caplog):
    callbacks = [
        mx.callback.Speedometer(6, 2),
        mx.callback.log_train_metric(5),
        mx.callback.ProgressBar(3, 10),
    ]
    with caplog.at_level(logging.INFO):
        fresh(num_epoch=1, batch_end_callback=callbacks, eval_data=portable.batches(mx))
    assert [re.sub(r"\d+\.\d+", "#", message) for message in caplog.messages] == [
        "Iter[0] Batch[0] Train-accuracy=#",
        "[----------] 0%\r",
        "[===-------] 34%\r",
        "Epoch[0] Batch [0-2]\tSpeed: # samples/sec\taccuracy=#",
        "[=======---] 67%\r",
        "Epoch[0] Train-accuracy=#",
        "Epoch[0] Time cost=#",
        "Epoch[0] Validation-accuracy=#",
    ]
