"""What two ranks do for test_two_ranks.py."""

import functools
import os
import warnings

import numpy as np

import gluonlike as mx
from gluonlike import Trainer, distributed, nd, nn
from gluonlike.distributed.mpi import BUCKET_BYTES
from gluonlike.kernels.jit.threads import thread_count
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


def shards():
    mx.random.seed(rank())
    sampler = mx.data.ShardSampler(20, shuffle=True)
    return list(sampler), list(sampler)


def metrics():
    rows = models.place_of(rank()).rows
    metric = mx.metric.create(["acc", mx.metric.F1(average="micro")])
    metric.update([nd.array(LABELS[rows])], [nd.array(SCORES[rows])])
    return metric.over_ranks().get()[1], metric.get()[1][0]


def metric_with_hidden_state():
    class Largest(mx.metric.EvalMetric):
        def get(self):
            return self.name, rank()

    with warnings.catch_warnings(record=True, action="always") as caught:
        Largest("largest").over_ranks()
    return str(caught[0].message)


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


def on_this_rank(training):
    return functools.wraps(training)(lambda: training(models.place_of(rank())))


def saved_files():
    distributed.barrier()
    return sorted(name for name in os.listdir() if name.startswith("module"))


if __name__ == "__main__":
    # The mistakes come first: that all else works shows that the ranks are in step again after each.
    mistakes = [other_shapes, other_counts, other_inferred_shapes, other_optimizers, other_calls, other_keys]
    arrays = [places, sums, broadcast_and_gather, store, local_store]
    weights = [
        weights_before_the_first_step,
        weights_set_after_the_trainer,
        *map(on_this_rank, models.TRAININGS),
    ]
    sharing.record([*mistakes, *arrays, *weights, shards, metrics, metric_with_hidden_state, saved_files])
