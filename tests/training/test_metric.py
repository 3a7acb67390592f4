import math

import numpy as np
import pytest

from gluonlike import metric, nd
from gluonlike.errors import ArgumentError, ShapeError
from tests.training.scenarios import classes, probabilities, values

LABELS, SCORES = classes(2, 12), probabilities(12, 2)
CONFIGS = [
    *(
        {"metric": name}
        for name in ("acc", "top_k_acc", "f1", "mcc", "pcc", "ce", "nll_loss", "loss", "mae", "rmse")
    ),
    {"metric": "f1", "average": "micro"},
    {"metric": "mcc", "average": "micro"},
    {"metric": "perplexity", "ignore_label": 0},
    {"metric": "composite", "metrics": ["acc", "pcc"]},
]


@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_the_sums_of_two_workers_add_up_to_those_of_one(config):
    whole = metric.create(config)
    workers = [metric.create(whole.get_config()) for _ in range(2)]
    for worker, part in zip(workers, (slice(7), slice(7, 12)), strict=True):
        for each in whole, worker:
            each.update(nd.array(LABELS[part]), nd.array(SCORES[part]))
    first, second = workers
    first.set_sums([a + b for a, b in zip(first.get_sums(), second.get_sums(), strict=True)])
    assert first.get()[0] == whole.get()[0]
    assert first.get()[1] == pytest.approx(whole.get()[1])
    assert first.get_global()[1] == pytest.approx(whole.get()[1])


def test_a_pooled_correlation_has_windows_and_a_global_value():
    x, y, pooled = values(0, 9), values(1, 9), metric.PearsonCorrelation(average="micro")
    pooled.update(x[:4], y[:4])
    pooled.reset_local()
    pooled.update(x[4:], y[4:])
    assert pooled.get()[1] == pytest.approx(np.corrcoef(x[4:], y[4:])[0, 1])
    assert pooled.get_global()[1] == pytest.approx(np.corrcoef(x, y)[0, 1])


def test_a_composite_reads_arrays_by_name():
    def hits(label, pred):
        return (label == pred).sum(), label.size

    both = metric.create([hits, metric.MAE(output_names=["b"])])
    both.get_metric(0).output_names = ["a"]
    both.update_dict({"label": nd.array([1, 2])}, {"a": nd.array([1, 0]), "b": nd.array([4, 4])})
    assert both.get_name_value() == [("hits", 0.5), ("mae", 2.5)]
    both.reset()
    assert all(map(math.isnan, both.get()[1]))


def test_a_function_can_pass_over_extra_outputs():
    custom = metric.np(lambda label, pred: pred.sum(), allow_extra_outputs=True)
    custom.update([nd.ones(1)], [nd.ones(3), nd.ones(9)])
    assert custom.get() == ("custom(<lambda>)", 3)


def test_a_subclass_needs_only_update():
    @metric.alias("tally")
    class Tally(metric.EvalMetric):
        def update(self, labels, preds):
            self.sum_metric += preds
            self.num_inst += 1

    tally = metric.create("Tally", "count")
    tally.update(None, 4)
    assert tally.get_global_name_value() == [("count", 4)]


@pytest.mark.parametrize(
    ("name", "labels", "preds", "error", "message"),
    [
        ("acc", [np.ones(2)] * 2, [np.ones((2, 3))], ShapeError, "length 2.*length 1"),
        ("acc", np.ones(3), np.ones((2, 3)), ShapeError, "need 2 labels"),
        ("f1", np.arange(3), np.ones((3, 2)), ArgumentError, "two classes"),
        ("ce", np.array([5]), np.ones((1, 3)), ArgumentError, "label 5 for 3 classes"),
        ("mse", np.ones(3), np.ones(2), ShapeError, r"\(3,\).*\(2,\)"),
        ("pearsonr", np.ones(3), np.ones((3, 1)), ShapeError, r"\(3, 1\)"),
    ],
)
def test_bad_batches_are_refused_and_not_counted(name, labels, preds, error, message):
    made = metric.create(name)
    with pytest.raises(error, match=message):
        made.update(labels, preds)
    assert made.num_inst == 0
