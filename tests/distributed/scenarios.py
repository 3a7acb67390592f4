"""What two ranks do for test_two_ranks.py."""

import functools
import os
from pathlib import Path
from unittest import mock

import numpy as np

import gluonlike as mx
from gluonlike import Trainer, distributed, nd, nn
from gluonlike.data.text import CorpusDataset, CorpusSplits
from gluonlike.distributed.mpi import BUCKET_BYTES
from gluonlike.gluon.contrib import estimator
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.model_zoo.language_model import Architecture, Recipe, TrainingRun
from tests.distributed import models, sharing

SUMMED = [
    (3, "float32"),
    (BUCKET_BYTES + 7, "float32"),
    (0, "float32"),
    (5, "float16"),
    (2, "int64"),
    (4, "float32"),
]
LABELS, SCORES = np.array([1, 0, 1, 1, 0]), np.eye(2)[[1, 1, 0, 1, 0]]

rank = distributed.rank


def places():
    return rank(), distributed.size(), distributed.local_rank(), distributed.is_leader(), thread_count()


def sums():
    arrays = [nd.array(np.arange(size) * (rank() + 1), dtype=dtype) for size, dtype in SUMMED]
    distributed.allreduce([*arrays, arrays[1]])
    return [array.asnumpy() for array in arrays]


def broadcast_and_gather():
    array = nd.full(BUCKET_BYTES // 2 + 1, rank() + 7)
    distributed.broadcast(array)
    return set(array.asnumpy().tolist()), distributed.allgather({"from": rank()})


def store():
    kv, out = mx.kv.create("dist_sync"), nd.zeros(2)
    seen = {"place": (kv.rank, kv.num_workers)}
    kv.broadcast("w", nd.full(2, 10 + rank()), out)
    seen["broadcast"] = out.asnumpy().tolist()
    kv.pushpull("w", [nd.full(2, 1 + rank()), nd.full(2, 100)], out)
    seen["summed"] = out.asnumpy().tolist()
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
    kv.push("w", nd.array([1, 2]) * (rank() + 1))
    kv.pull("w", out)
    return seen | {"updated": out.asnumpy().tolist()}


def sparse_store():
    def rows(indices, value):
        return nd.sparse.row_sparse_array((np.full((len(indices), 1), value, "float32"), indices), (5, 1))

    kv, out = mx.kv.create("dist_sync"), nd.sparse.zeros("row_sparse", (5, 1))
    kv.init("table", rows([0, 4 - rank()], 10 + rank()))
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    kv.push("table", rows([rank(), 2], 1 + rank()))
    kv.row_sparse_pull("table", out, row_ids=nd.array([[4, 2], [2, rank()]]))
    return out.indices.asnumpy().tolist(), out.data.asnumpy().ravel().tolist()


def bytes_sent_for_a_large_table():
    """What MPI is given in the second step, of a table of 100,000 rows of which each rank touches two."""
    net, place, engine = (
        nn.Embedding(100_000, 4, sparse_grad=True),
        models.place_of(rank()),
        distributed.current().mpi,
    )
    trainer, tokens = models.start(net, place), [nd.array([7, 7, 50_000 + rank()])]
    models.fit(net, trainer, tokens)
    with (
        mock.patch.object(engine, "sum", wraps=engine.sum) as sums,
        mock.patch.object(engine, "broadcast", wraps=engine.broadcast) as broadcasts,
    ):
        models.fit(net, trainer, tokens)
    sent = sum(array.nbytes for call in sums.mock_calls + broadcasts.mock_calls for array in call.args[0])
    return sent, net.weight.grad().indices.asnumpy().tolist()


def local_store():
    kv, out = mx.kv.create("device"), nd.zeros(1)
    kv.broadcast(0, nd.full(1, rank()), out)
    return kv.num_workers, out.asscalar()


def weights_before_the_first_step():
    known, deferred = nn.Dense(2, in_units=3), nn.Dense(2)
    net = models.stack(known, deferred)
    models.start(net, models.place_of(rank()))
    return known.weight.data().asnumpy(), net(nd.ones((1, 3))).asnumpy()


def weights_set_after_the_trainer():
    net, place = nn.Dense(1, in_units=3), models.place_of(rank())
    trainer = models.start(net, place)
    net.weight.set_data(nd.full((1, 3), rank()))
    return models.fit(net, trainer, models.batches(place, 3))[0]


def normalized_far_from_zero_with_an_empty_share():
    layer = nn.SyncBatchNorm()
    layer.initialize()
    with mx.autograd.record():
        output = layer(nd.array(np.array([[9999], [10001]], "float32")[: 2 * rank()]))
    return output.asnumpy().ravel(), layer.running_mean.data().asscalar()


def states_of_equal_streams_after_dropout():
    corpus = CorpusDataset.from_text("a b c d\n" * 20, flatten=True, eos="<eos>")
    run = TrainingRun(
        CorpusSplits(corpus, corpus, None),
        Architecture("gru", 8, 8, 1, 0.5),
        Recipe(steps=5, batch_size=2),
        across_ranks=True,
    )
    next(run.train_batches())
    return run.batches[0][0].asnumpy().T, run.checkpoint().training["state"][0][0]


def shards():
    mx.random.seed(rank())
    sampler = mx.data.ShardSampler(20, shuffle=True)
    return list(sampler), list(sampler)


def metrics():
    rows = models.place_of(rank()).rows
    metric = mx.metric.create(["acc", mx.metric.F1(average="micro")])
    metric.update([nd.array(LABELS[rows])], [nd.array(SCORES[rows])])
    return metric.over_ranks().get()[1], metric.get()[1][0]


class Median(mx.metric.EvalMetric):
    """Keeps a list beside its sums."""

    def reset(self):
        super().reset()
        self.seen = []

    def update(self, labels, preds):
        self.seen += labels[0].asnumpy().tolist()

    def get(self):
        return self.name, np.median(self.seen)


class PooledMedian(Median):
    def get_sums(self):
        return [list(self.seen)]

    def set_sums(self, sums):
        (self.seen,) = sums


class RootMean(mx.metric.EvalMetric):
    def update(self, labels, preds):
        self.sum_metric += labels[0].sum().asscalar()
        self.num_inst += len(labels[0])

    def get(self):
        return self.name, (self.sum_metric / self.num_inst) ** 0.5


def _updated(kind):
    metric = kind("own")
    metric.update([nd.array([[1, 2], [3, 4, 35]][rank()])], None)
    return metric


def metric_with_hidden_state():
    return _updated(Median).over_ranks()


def metrics_with_their_own_get():
    logged = mx.metric.create([_updated(Median), _updated(RootMean)])._for_log().get_name_value()
    return [_updated(kind).over_ranks().get()[1] for kind in (PooledMedian, RootMean)], logged


def store_of_flags():
    store, flags = mx.kv.create("dist_sync"), nd.array([1, rank(), 0], dtype="bool")
    store.init("flags", flags)
    store.pushpull("flags", flags)
    return flags.asnumpy().tolist()


def _estimator():
    net = nn.Sequential()
    net.add(nn.Dropout(0.5), nn.Dense(1, in_units=8))
    net.initialize()
    trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1}, "dist_sync")
    # The validation loss is the label.
    model = estimator.Estimator(
        net, mx.gluon.loss.L2Loss(), trainer=trainer, val_loss=nn.Lambda(lambda _, y: y)
    )
    model.logger = mock.Mock()
    return model, [(nd.ones((2, 8)), nd.ones(2))]


class _Validation:
    """One batch for each of an epoch's losses."""

    def __init__(self, epochs):
        self._epochs = iter(epochs)

    def __iter__(self):
        return ((nd.ones((1, 8)), nd.array([loss])) for loss in next(self._epochs))


def best_and_logged_scores():
    (model, train), valid = _estimator(), _Validation([[[3], [0]], [[0, 0], [6, 6]]][rank()])
    handler = estimator.CheckpointHandler("best", monitor=model.val_metrics[0], save_best=True)
    model.fit(train, valid, 2, [handler])
    distributed.barrier()
    best, first = (Path(f"best/model-{name}.params").read_bytes() for name in ("best", "epoch0batch1"))
    lines = [call.args[0] for call in model.logger.info.call_args_list]
    return handler.best, best == first, [line.split()[-1] for line in lines if "validation" in line]


def leader_that_validates_and_saves_alone():
    model, train = _estimator()
    handler = estimator.CheckpointHandler("alone", monitor=model.val_metrics[0], save_best=True)
    if rank():
        model.fit(train, epochs=2)
        return None
    model.fit(train, _Validation([[2], [5]]), 2, [handler, estimator.LoggingHandler(1, model.train_metrics)])
    return handler.best, model.evaluate(_Validation([[7]]))


def unbroken_and_resumed_weights():
    weights = []
    for folder, epochs in ("unbroken", 3), ("resumed", 1), ("resumed", 3):
        mx.random.seed(rank())
        model, train = _estimator()
        model.fit(train, None, epochs, estimator.CheckpointHandler(folder, resume_from_checkpoint=True))
        distributed.barrier()
        weights.append(model.net[1].weight.data().asnumpy())
    return weights[0], weights[2]


def other_checkpoints():
    model, train = _estimator()
    folder = ["resumed", "empty"][rank()]
    model.fit(train, None, 4, estimator.CheckpointHandler(folder, resume_from_checkpoint=True))


def _trainer_of(net, optimizer="sgd"):
    net.initialize()
    Trainer(net.collect_params(), optimizer, kvstore="dist_sync")
    net(nd.ones((1, 3 + rank())))


def other_shapes():
    _trainer_of(nn.Dense(2 + rank(), in_units=3, prefix="head_"))


def other_counts():
    _trainer_of(nn.Dense(2, use_bias=rank() == 0))


def other_inferred_shapes():
    _trainer_of(nn.Dense(2))


def other_optimizers():
    _trainer_of(nn.Dense(2), ["sgd", "adam"][rank()])


def other_calls():
    distributed.allgather(0) if rank() else distributed.barrier()


def other_keys():
    mx.kv.create("dist_sync").init("ab"[rank()], nd.ones(1))


def other_storage():
    distributed.allreduce(nd.ones((2, 2)).tostype(["row_sparse", "default"][rank()]))


def on_this_rank(training):
    return functools.wraps(training)(lambda: training(models.place_of(rank())))


def saved_files():
    distributed.barrier()
    return sorted(name for name in os.listdir() if "-of-rank-" in name)


if __name__ == "__main__":
    # The mistakes come first: that all else works shows that the ranks are in step again after each.
    mistakes = [
        other_shapes,
        other_counts,
        other_inferred_shapes,
        other_optimizers,
        other_calls,
        other_keys,
        other_storage,
    ]
    arrays = [
        places,
        sums,
        broadcast_and_gather,
        store,
        sparse_store,
        local_store,
        store_of_flags,
        bytes_sent_for_a_large_table,
    ]
    weights = [
        weights_before_the_first_step,
        weights_set_after_the_trainer,
        *map(on_this_rank, models.TRAININGS),
    ]
    layers = [normalized_far_from_zero_with_an_empty_share, states_of_equal_streams_after_dropout]
    scores = [metrics, metric_with_hidden_state, metrics_with_their_own_get]
    fits = [
        best_and_logged_scores,
        leader_that_validates_and_saves_alone,
        unbroken_and_resumed_weights,
        other_checkpoints,
    ]
    sharing.record([*mistakes, *arrays, *weights, *layers, shards, *scores, *fits, saved_files])
