"""FeedForward, monitors and the like, beyond what `test_old_scripts.py` compares with MXNet."""

import logging
import pickle

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, sym
from gluonlike.errors import ArgumentError, AutogradError
from tests.compat.symbolic import old_scripts
from tests.compat.symbolic.portable import as_numpy, batches, classifier, seeded


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("label_names", [("softmax_label",), None])
@pytest.mark.parametrize("is_bound", [False, True])
def test_a_checkpoint_whose_label_is_reshaped_predicts_without_it(label_names, is_bound, tmp_path):
    scores = sym.Embedding(sym.var("data"), input_dim=4, output_dim=3, name="embed").reshape((-1, 3))
    symbol = sym.SoftmaxOutput(scores, sym.var("softmax_label").transpose().reshape((10,)), name="softmax")
    table = seeded("table", (4, 3))
    mx.model.save_checkpoint(tmp_path / "lm", 1, symbol, {"embed_weight": nd.array(table)}, {})
    module = mx.mod.Module.load(tmp_path / "lm", 1, label_names=label_names)
    if is_bound:
        module.bind([("data", (1, 2))], for_training=False)
        assert module.output_shapes == [("softmax_output", (2, 3))]
    for words in [[3, 1]], [[0, 1, 2], [2, 2, 3]]:
        expected = softmax(table[np.ravel(words)])
        np.testing.assert_allclose(module.predict(np.array(words)).asnumpy(), expected, atol=1e-6)


def test_a_reshaped_target_with_a_shape_of_its_own_stays_a_parameter():
    target = sym.var("target", shape=(2, 1), init=mx.init.One()).reshape((1, 2))
    module = mx.mod.Module(sym.LinearRegressionOutput(sym.var("data"), target), label_names=None)
    module.bind([("data", (1, 2))], inputs_need_grad=True)
    module.init_params()
    module.forward_backward(mx.io.DataBatch([nd.array([[3, 5]])]))
    assert module.get_input_grads()[0].asnumpy().tolist() == [[1, 2]]


def test_training_still_needs_a_reshaped_label():
    module = mx.mod.Module(sym.SoftmaxOutput(sym.var("data"), sym.var("softmax_label").reshape((-1,))))
    module.bind([("data", (2, 3))], inputs_need_grad=True)
    module.init_params()
    module.forward(mx.io.DataBatch([nd.ones((2, 3))]))
    with pytest.raises(ArgumentError, match="Training needs the label softmax_label"):
        module.backward()


def test_assigning_to_a_list_of_gradients_counts_in_the_update():
    module, data = old_scripts.bound_classifier(mx)
    before, group = module.get_params()[0]["fc2_bias"].asnumpy(), module._exec_group
    module.forward_backward(next(data))
    group.grad_arrays[group.param_names.index("fc2_bias")] = [nd.full(3, 6)]
    module.update()
    module.update()  # The gradients are used up.
    np.testing.assert_allclose(module.get_params()[0]["fc2_bias"].asnumpy(), before - 0.5, atol=1e-6)


def test_a_monitor_logs_from_fit_and_leaves_the_training_as_it_is(caplog):
    hidden = sym.Dropout(sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc")), p=0.3)
    results = []
    for monitor in None, mx.mon.Monitor(2, lambda x: [nd.max(x), x[0]], "data"):
        mx.random.seed(0)
        module = mx.mod.Module(sym.SoftmaxOutput(hidden, name="softmax"))
        with caplog.at_level(logging.INFO):
            module.fit(batches(mx), num_epoch=1, optimizer_params={"learning_rate": 1}, monitor=monitor)
        results.append(as_numpy(*module.get_params()))
    for name, expected in results[0].items():
        np.testing.assert_allclose(results[1][name], expected, rtol=1e-3, atol=1e-5)
    logged = [message.split() for message in caplog.messages if message.startswith("Batch:")]
    assert [words[1:3] for words in logged] == [["1", "data"], ["3", "data"]]
    assert float(logged[0][3]) == pytest.approx(next(batches(mx)).data[0].asnumpy().max())


def test_a_monitor_follows_into_new_buckets():
    graph, data = old_scripts.small_language_model(mx)
    module, monitor = mx.mod.BucketingModule(graph, 3), mx.monitor.Monitor(1, len, "pred_output")
    module.bind(data.provide_data, data.provide_label)
    module.init_params()
    module.install_monitor(monitor)
    for batch in data:
        monitor.tic()
        module.forward(batch)
        assert [entry[1:] for entry in monitor.toc()] == [("pred_output", f"{2 * batch.bucket_key}\t")]


def test_buckets_are_saved_with_their_optimizer_or_not_at_all(tmp_path):
    def graph(key):
        return sym.MakeLoss(sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True)), ["data"], None

    def step(module):
        module.bind([("data", (1, 1))])
        if not module.params_initialized:
            module.init_params(mx.init.Zero())
        module.init_optimizer(optimizer_params={"learning_rate": 1, "momentum": 0.5})
        module.forward_backward(mx.io.DataBatch([nd.ones((1, 1))]))
        module.update()
        return module

    with pytest.raises(ArgumentError, match="save_params"):
        step(mx.mod.BucketingModule(graph, "short")).save_checkpoint(tmp_path / "net", 1)
    assert not list(tmp_path.iterdir())
    module = step(mx.mod.BucketingModule(graph, (2, 3)))
    mx.callback.module_checkpoint(module, tmp_path / "net", save_optimizer_states=True)(0)
    resumed = step(
        mx.mod.BucketingModule.load(tmp_path / "net", 1, graph, (2, 3), load_optimizer_states=True)
    )
    assert resumed.get_params()[0]["fullyconnected0_weight"].asscalar() == -2.5


def test_feed_forward_predicts_with_its_present_parameters_and_survives_saving(tmp_path):
    symbol = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc"), name="prob")
    weight, points = seeded("weight", (3, 5)), seeded("points", (5, 5))
    arguments = {"fc_weight": nd.array(weight), "fc_bias": nd.zeros(3)}
    model = mx.model.FeedForward(symbol, arg_params=arguments, numpy_batch_size=2)
    np.testing.assert_allclose(model.predict(points), softmax(points @ weight.T), atol=1e-6)
    model.arg_params["fc_weight"][:] *= 2
    model.save(tmp_path / "net", 4)
    for each in model, mx.model.FeedForward.load(tmp_path / "net", 4), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(each.predict(points), softmax(2 * points @ weight.T), atol=1e-6)


def test_feed_forward_trains_buckets_as_a_module_does():
    graph, data = old_scripts.small_language_model(mx)
    mx.random.seed(0)
    model = mx.model.FeedForward(lambda key: graph(key)[0], num_epoch=2, learning_rate=0.5)
    model.fit(data)
    _, data = old_scripts.small_language_model(mx)
    data.reset()
    mx.random.seed(0)
    module = mx.mod.BucketingModule(graph, 3)
    module.fit(data, num_epoch=2, optimizer_params={"learning_rate": 0.5})
    for name, expected in as_numpy(*module.get_params()).items():
        np.testing.assert_allclose(model.arg_params[name].asnumpy(), expected, atol=1e-6)


def test_chained_modules_may_not_repeat_a_parameters_name():
    chain = mx.mod.SequentialModule()
    for _ in range(2):
        chain.add(mx.mod.Module(classifier(mx)), auto_wiring=True)
    chain.bind([("data", (2, 3))])
    with pytest.raises(ArgumentError, match="Two of the modules have fc1_weight"):
        chain.init_params()


def test_an_ndarray_op_gets_arrays_and_the_arriving_gradient():
    class Square(mx.operator.NDArrayOp):
        def forward(self, in_data, out_data):
            nd.square(in_data[0], out=out_data[0])

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = 2 * in_data[0] * out_grad[0]

    bound = (Square()(sym.var("x")) * 5).simple_bind(mx.cpu(), x=(2,))
    assert bound.forward(is_train=True, x=nd.array([1, 3]))[0].asnumpy().tolist() == [5, 45]
    bound.backward()
    assert bound.grad_dict["x"].asnumpy().tolist() == [10, 30]


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_recording_becomes_a_symbol_that_computes_the_same(hybridized, capsys):
    layer = mx.nn.Dense(2, in_units=3, activation="tanh")
    layer.initialize()
    layer.hybridize(hybridized)
    x, scale = nd.ones((4, 3)), nd.ones((4, 2))
    x.attach_grad()
    with autograd.record():
        y = (layer(x * x) * scale).exp() * scale
    symbol = autograd.get_symbol(y)
    assert sorted(symbol.list_arguments()) == ["null0", "var0", "var1", "var2"]
    shapes = dict(zip(symbol.list_arguments(), symbol.infer_shape()[0], strict=True))
    given = {name: nd.array(seeded(str(shape), shape)) for name, shape in shapes.items()}
    x, weight, bias, scale = (seeded(str(shape), shape) for shape in [(4, 3), (2, 3), (2,), (4, 2)])
    expected = np.exp(np.tanh(x * x @ weight.T + bias) * scale) * scale
    np.testing.assert_allclose(symbol.eval(**given)[0].asnumpy(), expected, atol=1e-5)
    mx.viz.print_summary(symbol)
    assert "(exp)" in capsys.readouterr().out
    y.backward()
    with pytest.raises(AutogradError):
        autograd.get_symbol(y)
