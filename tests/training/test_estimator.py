"""Orders of events, file names and default metrics are those that MXNet 1.9.1 gave for the same calls."""

import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import gluon, metric, nd, nn
from gluonlike.errors import ArgumentError
from gluonlike.gluon.contrib import estimator as est
from tests.training.events import scalars

FEATURES = np.random.default_rng(0).normal(size=(10, 4)).astype(np.float32)
LABELS = np.arange(10, dtype=np.float32) % 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loader(**options):
    return gluon.data.DataLoader(gluon.data.ArrayDataset(FEATURES, LABELS), 4, **options)


def build(net=None, loss=None, momentum=0.0, **options):
    net = net or nn.Dense(3, use_bias=False, weight_initializer="zeros")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": momentum})
    options.setdefault("context", mx.cpu())
    return est.Estimator(net, loss or gluon.loss.SoftmaxCELoss(), trainer=trainer, **options)


def files(suffix=".params"):
    return sorted(path.stem.removeprefix("model-") for path in Path("saved").glob(f"*{suffix}"))


class Scripted(metric.EvalMetric, est.EpochBegin):
    """Has the next of `values` in each epoch."""

    def __init__(self, name, values):
        super().__init__(name)
        self.values = iter(values)

    def epoch_begin(self, estimator):
        self.sum_metric, self.num_inst = next(self.values), 1


class Witness(est.TrainBegin, est.EpochBegin, est.BatchBegin, est.BatchEnd, est.EpochEnd, est.TrainEnd):
    def __init__(self):
        self.seen = []
        for event in "train_begin", "epoch_begin", "batch_begin", "batch_end", "epoch_end", "train_end":
            setattr(self, event, lambda _, event=event, **facts: self.seen.append(" ".join([event, *facts])))


@pytest.mark.parametrize("context", [[mx.cpu()], [mx.cpu(0), mx.cpu(1), mx.cpu(2)]], ids=["one", "three"])
def test_fit_is_softmax_regression_by_sgd(context):
    def probabilities(x):
        scores = np.exp(x @ weight.T)
        return scores / scores.sum(1, keepdims=True)

    weight, targets = np.zeros((3, 4)), np.eye(3)[LABELS.astype(int)]
    for rows in [slice(0, 4), slice(4, 8), slice(8, 10)] * 2:
        x = FEATURES[rows]
        weight = weight - 0.5 * (probabilities(x) - targets[rows]).T @ x / len(x)
    estimator = build(context=context)
    estimator.fit(loader(), epochs=2)
    assert_allclose(estimator.net.weight.data(context[-1]).asnumpy(), weight, atol=1e-6)
    assert estimator.evaluate(loader()) == pytest.approx(
        {
            "validation accuracy": np.mean(probabilities(FEATURES).argmax(1) == LABELS),
            "validation softmaxcrossentropyloss": -np.mean(np.log(probabilities(FEATURES)[targets == 1])),
        }
    )


def test_events_come_in_order_and_a_limit_in_batches_ends_an_epoch():
    build().fit(loader(), loader(), batches=4, event_handlers=(witness := Witness()))
    batch = ["batch_begin batch", "batch_end batch pred label loss"]
    epochs = ["epoch_begin", *batch * 3, "epoch_end", "epoch_begin", *batch, "epoch_end"]
    assert witness.seen == ["train_begin", *epochs, "train_end"]


def test_metrics_are_named_for_their_phase():
    def names(estimator):
        return [each.name for each in estimator.train_metrics + estimator.val_metrics]

    assert names(build(loss=gluon.loss.L2Loss())) == ["training l2loss", "validation l2loss"]
    given = build(train_metrics=[metric.MSE(), metric.Loss("l")], val_metrics=metric.MAE())
    assert names(given) == ["training mse", "training l", "validation mae"]
    shared = build(train_metrics=given.train_metrics, val_metrics=given.train_metrics[0])
    assert names(shared) == ["training mse", "training l", "validation mse"]


def test_validation_uses_its_own_network_loss_and_periods():
    constant = nn.Lambda(lambda pred, label: nd.full(len(label), 7) + pred.sum())
    estimator = build(val_net=nn.Lambda("zeros_like"), val_loss=constant)
    handler = est.ValidationHandler(loader(), estimator.evaluate, epoch_period=2, batch_period=4)
    estimator.fit(loader(), loader(), epochs=3, event_handlers=[handler])
    assert estimator.evaluation_count == 3  # After batches 4 and 8, and after the second epoch.
    assert estimator.val_metrics[1].get()[1] == 7


def test_a_handler_replaces_the_default_of_its_class():
    class Frozen(est.GradientUpdateHandler):
        def batch_end(self, estimator, **facts):
            pass

    (estimator := build()).fit(
        loader(), epochs=9, event_handlers=[Frozen(), est.StoppingHandler(max_epoch=2)]
    )
    assert estimator.current_epoch == 2
    assert estimator.train_metrics[1].get()[1] == pytest.approx(math.log(3))


def test_an_initializer_serves_only_parameters_without_values():
    net = nn.Dense(3, in_units=4)
    build(net, initializer=mx.init.One())
    with pytest.warns(UserWarning, match="initialized already"):
        build(net, initializer=mx.init.Zero())
    assert_array_equal(net.weight.data().asnumpy(), np.ones((3, 4)))
    with pytest.warns(UserWarning, match="0.001"):
        assert est.Estimator(net, gluon.loss.L2Loss()).trainer.learning_rate == 0.001


def test_log_lines_and_progress_bars(capsys):
    estimator = build()
    handlers = [est.LoggingHandler(2, estimator.train_metrics), est.ProgressHandler(show=True)]
    estimator.fit(loader(), loader(), epochs=2, event_handlers=handlers)
    out, err = capsys.readouterr()
    assert "[Epoch 1][Batch 2][Samples 20]" in out
    assert "[Batch 1]" not in out
    assert f"training softmaxcrossentropyloss: {math.log(3):.4f}" in out.splitlines()[1]
    assert out.count("validation accuracy") == 2
    assert "epoch 1:" in err
    assert "0/3" in err


@pytest.mark.parametrize(
    ("name", "values", "options", "last_epoch"),
    [
        ("f1", [1, 2, 3, 3], {}, 3),
        ("accuracy", [1, 2], {"baseline": 2.5, "patience": 2}, 1),
        ("loss", [5, 4], {"mode": "max"}, 1),
        # MXNet's "auto" wants these to rise, and so stops at the first fall.
        ("loss", [5, 4, 4, 3, 3, 3], {"patience": 2}, 5),
        ("loss", [5, 4, 3.8], {"min_delta": 0.5}, 2),
        ("loss", [5, math.nan], {}, 1),
    ],
)
def test_early_stopping(name, values, options, last_epoch):
    handler = est.EarlyStoppingHandler(monitor := Scripted(name, values), **options)
    (estimator := build()).fit(loader(), epochs=9, event_handlers=[monitor, handler])
    assert (handler.stopped_epoch, estimator.current_epoch) == (last_epoch, last_epoch + 1)


def test_monitoring_a_metric_that_nothing_updates_warns():
    estimator = build()
    with pytest.warns(RuntimeWarning, match="val_data"):
        estimator.fit(loader(), epochs=2, event_handlers=est.EarlyStoppingHandler(estimator.val_metrics[0]))
    assert estimator.current_epoch == 2


def test_checkpoints_have_mxnets_names_and_old_ones_are_removed():
    (estimator := build()).net.hybridize()
    estimator.fit(
        loader(), epochs=2, event_handlers=est.CheckpointHandler("saved", batch_period=2, max_checkpoints=4)
    )
    assert files() == files(".states") == files(".progress")
    assert files() == ["epoch0batch3", "epoch1batch3", "epoch1batch5", "epoch1batch6"]
    assert len(mx.sym.load("saved/model-symbol.json").list_arguments()) == 2


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.*")}


def test_a_new_run_keeps_an_earlier_ones_files_and_is_the_one_to_be_resumed():
    def train(epochs, momentum, **options):
        (estimator := build(momentum=momentum)).net.hybridize()
        handler = est.CheckpointHandler(
            "saved", monitor=estimator.train_metrics[1], save_best=True, **options
        )
        estimator.fit(loader(), epochs=epochs, event_handlers=handler)
        return estimator

    train(3, 0.0)
    for number in 1, 2:
        earlier = contents("saved")
        with pytest.warns(UserWarning, match=f"model-earlier-{number}"):
            train(1, 0.9)
        assert contents(f"saved/model-earlier-{number}") == earlier
    assert files() == ["best", "epoch0batch3"]
    assert train(1, 0.9, resume_from_checkpoint=True).current_epoch == 1


def test_a_best_checkpoint_whose_score_is_unknown_is_kept_on_resuming():
    def train(epochs, monitor):
        handler = est.CheckpointHandler("saved", monitor=monitor, save_best=True, resume_from_checkpoint=True)
        build().fit(loader(), epochs=epochs, event_handlers=[monitor, handler])

    train(1, Scripted("loss", [1]))
    best = {name: content for name, content in contents("saved").items() if "best" in name}
    with pytest.warns(UserWarning, match="earlier run"):
        train(2, Scripted("accuracy", [0]))
    assert contents("saved/model-earlier-1") == best
    assert files() == ["best", "epoch0batch3", "epoch1batch6"]


@pytest.mark.parametrize("interrupted_after", [1, 2, 3, 4])
def test_early_stopping_ends_a_resumed_run_where_it_ends_an_unbroken_one(interrupted_after):
    monitor = Scripted("loss", [3, 1, 2, 2, 0, 5, 5, 5])

    def train(epochs, patience=2):
        saving = est.CheckpointHandler("saved", resume_from_checkpoint=True)
        stopping = est.EarlyStoppingHandler(monitor, patience=patience)
        (estimator := build()).fit(loader(), epochs=epochs, event_handlers=[monitor, saving, stopping])
        return estimator.current_epoch, stopping.best

    train(interrupted_after)
    assert train(9) == train(9) == (4, 1)
    assert train(9, patience=3) == (8, 0)


def test_a_resumed_run_that_has_reached_its_limit_trains_no_further():
    for _ in range(2):
        handlers = est.StoppingHandler(2), est.CheckpointHandler("saved", resume_from_checkpoint=True)
        (estimator := build()).fit(loader(), epochs=9, event_handlers=handlers)
        assert (estimator.current_epoch, estimator.current_batch) == (2, 6)


def test_resuming_continues_exactly():
    def train(epochs, seed, *handlers):
        mx.random.seed(seed)
        net = nn.Sequential()
        net.add(nn.Dropout(0.5), nn.Dense(3))
        build(net, momentum=0.9).fit(loader(shuffle=True), epochs=epochs, event_handlers=handlers)
        return net[1].weight.data().asnumpy()

    resuming = est.CheckpointHandler("saved", resume_from_checkpoint=True)
    expected = train(4, 1)
    train(2, 1, resuming)
    Path("saved/model-epoch9batch9.params").touch()  # What a crash in a save leaves.
    assert_array_equal(train(4, 2, resuming), expected)
    assert_array_equal(train(4, 3, resuming), expected)


@pytest.mark.parametrize(("has_progress", "expected"), [(True, (1, 5)), (False, (2, 4))])
def test_a_checkpoint_within_an_epoch_repeats_it_unless_mxnet_wrote_it(has_progress, expected):
    handler = est.CheckpointHandler("saved", epoch_period=None, batch_period=5, resume_from_checkpoint=True)
    build().fit(loader(), epochs=2, event_handlers=handler)
    if not has_progress:
        Path("saved/model-epoch1batch4.progress").unlink()
    handler.train_begin(estimator := build())
    assert (estimator.current_epoch, estimator.current_batch) == expected


def test_the_best_checkpoint_survives_a_worse_resumed_run():
    monitor = Scripted("loss", [3, 1, 2, 2])
    for epochs in 3, 4:
        handler = est.CheckpointHandler("saved", monitor=monitor, save_best=True, resume_from_checkpoint=True)
        build().fit(loader(), epochs=epochs, event_handlers=[monitor, handler])
    best, second, last = (
        Path(f"saved/model-{n}.params").read_bytes() for n in ("best", "epoch1batch6", "epoch3batch12")
    )
    assert best == second != last


def test_tensorboard_gets_steps_and_epochs_across_a_resume():
    pytest.importorskip("tensorboardX")
    for epochs in 1, 2:
        handlers = (
            est.TensorBoardHandler("logs", 2),
            est.CheckpointHandler("saved", resume_from_checkpoint=True),
        )
        (estimator := build()).fit(loader(), loader(), epochs, handlers)
    logged = scalars("logs")
    assert logged["epoch"] == [(2, 0), (3, 0), (4, 1), (6, 1)]
    assert logged["training/learning_rate"] == [(2, 0.5), (3, 0.5), (4, 0.5), (6, 0.5)]
    assert [step for step, _ in logged["validation/accuracy"]] == [3, 6]
    assert logged["validation/softmaxcrossentropyloss"][-1][1] == pytest.approx(
        estimator.val_metrics[1].get()[1]
    )


def test_the_module_callback_gives_each_call_a_step_of_its_own():
    pytest.importorskip("tensorboardX")
    callback, loss = mx.contrib.tensorboard.LogMetricsCallback("logs", prefix="train"), metric.Loss()
    for epoch, batch, value in (0, 0, 4), (0, 1, 2), (1, 0, 0):
        loss.update(None, nd.array([value]))
        callback(mx.model.BatchEndParam(epoch, batch, loss, None))
    callback.summary_writer.close()
    assert scalars("logs") == {"epoch": [(1, 0), (2, 0), (3, 1)], "train-loss": [(1, 4), (2, 3), (3, 2)]}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: build().fit(loader()), "either epochs or batches"),
        (lambda: build().fit(loader(), epochs=0), "epochs must be a positive"),
        (lambda: build().fit(iter(loader()), batches=9), "used up"),
        (lambda: build().fit([nd.ones((2, 4))], epochs=1), r"\(data, label\)"),
        (lambda: build().fit(loader(), epochs=1, event_handlers=[print]), "event handler"),
        (lambda: build(loss=gluon.loss.L2Loss), "loss to be a Block"),
        (lambda: build(train_metrics="acc"), "metric.Accuracy"),
        (lambda: est.CheckpointHandler("saved", save_best=True), "monitor must be"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ArgumentError, match=message):
        mistake()
