import numpy as np
import pytest
from gluonlike.gluon.utils import clip_global_norm, split_and_load
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.data.text import CorpusDataset, CorpusSplits
from gluonlike.errors import AutogradError
from gluonlike.model_zoo import language_model as lm
from tests.symbolic.control_flow import blocks, portable

BATCH = np.random.default_rng(0).standard_normal((8, 5))
both_ways = pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])


def train_classifier(contexts, optimizer, hybridized):
    mx.random.seed(0)
    net = nn.HybridSequential()
    net.add(nn.Dense(6, "tanh"), nn.Dense(3))
    net.initialize(mx.init.Xavier(), contexts)
    net.hybridize(hybridized)
    trainer, loss = mx.Trainer(net.collect_params(), optimizer), mx.gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(3):
        parts = zip(split_and_load(BATCH, contexts), split_and_load(np.arange(8) % 3, contexts), strict=True)
        with autograd.record():
            losses = [loss(net(x), y) for x, y in parts]
        autograd.backward(losses)
        trainer.step(len(BATCH))
    return list(net.collect_params().values())


@both_ways
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("first", [mx.gpu(0), mx.cpu()], ids=str)
def test_two_devices_train_as_one_cpu_does(first, optimizer, hybridized, machine):
    spread = train_classifier([first, mx.gpu(1)], optimizer, hybridized)
    assert first.is_host or machine.synchronisations == 0
    for parameter, expected in zip(spread, train_classifier([mx.cpu()], optimizer, False), strict=True):
        for copy in parameter.list_data():
            assert_allclose(copy.asnumpy(), expected.data().asnumpy(), atol=1e-5)


def test_update_notices_gradients_that_were_not_summed(machine):
    weight = nn.Parameter("weight", shape=(2,))
    weight.initialize(ctx=[mx.gpu(1), mx.gpu(0)])
    with autograd.record():
        autograd.backward([copy * scale for scale, copy in enumerate(weight.list_data())])
    mx.Trainer([weight], "sgd").update(1)
    with pytest.raises(AutogradError, match="allreduce_grads"):
        nd.waitall()


def test_parameters_are_set_and_cast_on_their_devices(machine):
    weight = nn.Parameter("weight", shape=(2,))
    weight.initialize(ctx=[mx.gpu(0), mx.gpu(1)])
    weight.set_data(nd.array([1, 2], mx.gpu(1)))
    weight.cast("float16")
    weight.zero_grad()
    assert machine.synchronisations == 0
    weight.reset_ctx(mx.cpu())
    assert_array_equal(weight.data().asnumpy(), np.float16([1, 2]), strict=True)


@pytest.mark.parametrize(("limit", "scale"), [(6.5, 0.5), (20, 1)])
@pytest.mark.parametrize("check", [False, True])
def test_clipping_spans_devices_and_waits_only_to_check(limit, scale, check, machine):
    arrays = [nd.array([3, 4], mx.gpu(0)), nd.array([[12]], mx.gpu(1))]
    norm = clip_global_norm(arrays, limit, check_isfinite=check)
    assert check or machine.synchronisations == 0
    assert float(norm) == 13
    assert_allclose([*arrays[0].asnumpy(), float(arrays[1])], np.array([3, 4, 12]) * scale)


@pytest.mark.parametrize(
    ("dtype", "size"), [("float32", 1), ("float32", 1e30), ("float32", 1e-30), ("float16", 1000)]
)
@pytest.mark.parametrize("check", [False, True])
def test_clipping_on_one_gpu_follows_the_formula(dtype, size, check, gpu):
    generator = np.random.default_rng(0)
    values = [(generator.uniform(-1, 1, shape) * size).astype(dtype) for shape in (1, (3, 5), 5000)]
    arrays = [nd.array(each, gpu, dtype) for each in values]
    expected = np.linalg.norm(np.concatenate([*values, values[1]], axis=None).astype(float))
    for limit in np.inf, 50, 30, 3, 0.5:  # The later ones are replayed.
        for array, each in zip(arrays, values, strict=True):
            array[:] = each
        norm = clip_global_norm([*arrays, arrays[1]], limit, check_isfinite=check)
        assert_allclose(float(norm), expected, rtol=1e-6)
        for array, each in zip(arrays, values, strict=True):
            clipped = each.astype(float) * min(1, limit / (expected + 1e-8))
            assert_allclose(array.asnumpy(), clipped, np.finfo(dtype).eps, np.finfo(dtype).smallest_subnormal)


@pytest.mark.parametrize(("bad", "expected"), [(np.inf, [0, np.nan]), (np.nan, [np.nan, np.nan])])
def test_clipping_warns_of_a_norm_that_is_not_finite(bad, expected, gpu):
    array = nd.array([1, bad], gpu)
    with pytest.warns(UserWarning, match="nan or inf"):
        assert_array_equal(clip_global_norm([array], 1), bad)
    assert_array_equal(array.asnumpy(), expected)


def language_model_run(ctx, cell):
    train, valid = (CorpusDataset.from_text("a b c d e\n" * n, flatten=True, eos="<eos>") for n in (16, 3))
    architecture = lm.Architecture(cell, embedding_size=8, hidden_size=8)
    recipe = lm.Recipe(epochs=2, learning_rate=2, steps=5, batch_size=3)
    return lm.TrainingRun(CorpusSplits(train, valid, None), architecture, recipe, ctx)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_a_language_model_follows_the_cpus_losses(cell, gpu):
    def train(ctx):
        run = language_model_run(ctx, cell)
        losses = [report.loss for report in run.train_batches()]
        losses.append(run.finish_epoch().valid_perplexity)
        return losses, lm.generate(run.model, run.checkpoint().vocabulary, "a b", words=5)

    (losses, text), (expected_losses, expected_text) = train(gpu), train(mx.cpu())
    assert_allclose(losses, expected_losses, rtol=1e-4)
    assert text == expected_text


def test_a_steady_batch_of_a_language_model_makes_few_launches(machine):
    run, counts = language_model_run(mx.gpu(0), "lstm"), []
    while len(counts) < 18:
        machine.launches = 0
        for _ in run.train_batches():
            counts.append(machine.launches)
            machine.launches = 0
        run.progress.batches = 0
    assert np.median(counts) <= 18


@both_ways
@pytest.mark.parametrize("function", [portable.scan, portable.loop, portable.early_stop, portable.branches])
def test_control_flow_matches_the_cpu(function, hybridized, gpu):
    with gpu:
        found = portable.results_and_gradients(mx, blocks.block(function, hybridized))
    blocks.assert_all_close(found, portable.results_and_gradients(mx, blocks.block(function, False)))


def test_foreach_does_not_wait(machine):
    with mx.gpu(1):
        blocks.block(portable.scan)(*map(nd.array, portable.INPUTS.values()))
    assert machine.synchronisations == 0
