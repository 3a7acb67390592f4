"""Small trainings that run on one rank's share of each batch, or in one process on all of it."""

from typing import NamedTuple

import numpy as np

import gluonlike as mx
from gluonlike import Trainer, autograd, nd, nn
from gluonlike.training import estimator as estimators

BATCH, STEPS = 5, 3


class Place(NamedTuple):
    kvstore: object = "device"
    rank: int = 0
    rows: slice = slice(None)
    ctx: object = mx.cpu()


def place_of(rank, ctx=None):
    """The shares are unequal, so that a mean of means would be wrong."""
    return Place("dist_sync", rank, [slice(0, 2), slice(2, None)][rank], ctx or mx.cpu())


def batches(place, *shape):
    for batch in np.random.default_rng(0).normal(size=(STEPS, BATCH, *shape)):
        yield nd.array(batch[place.rows], place.ctx, "float32")


def values(net):
    return [parameter.list_data()[-1].asnumpy() for parameter in net.collect_params().values()]


def start(net, place, optimizer="sgd", ctx=None, **options):
    mx.random.seed(place.rank)
    net.initialize(mx.init.Normal(0.5), ctx or place.ctx)
    return Trainer(net.collect_params(), optimizer, {"learning_rate": 0.1, **options}, place.kvstore)


def fit(net, trainer, inputs):
    for x in inputs:
        with autograd.record():
            loss = nd.sin(net(x)).sum()
        loss.backward()
        trainer.step(BATCH)
    return values(net)


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def dense(place):
    net = stack(nn.Dense(4, "tanh", in_units=3), nn.Dense(2, in_units=4))
    return fit(net, start(net, place, momentum=0.9), batches(place, 3))


def deferred_and_hybridized(place):
    net = stack(mx.rnn.LSTM(4, layout="NTC"), nn.Dense(2))
    net.hybridize()
    return fit(net, start(net, place, "adam"), batches(place, 2, 3))


def initialized_again(place):
    net = nn.Dense(2, in_units=3)
    trainer = start(net, place)
    net.initialize(mx.init.Normal(2), place.ctx, force_reinit=True)
    return fit(net, trainer, batches(place, 3))


def loaded_on_rank_0_only(place):
    net = nn.Dense(2, use_bias=False)
    net.initialize(ctx=place.ctx)
    if place.rank == 0:
        net.weight.set_data(np.arange(6).reshape(2, 3) / 6)
    return fit(net, Trainer(net.collect_params(), "sgd", kvstore=place.kvstore), batches(place, 3))


def two_contexts(place):
    net, contexts = nn.Dense(2), [mx.cpu(0), mx.cpu(1)]
    trainer = start(net, place, ctx=contexts)
    for x in batches(place, 3):
        with autograd.record():
            parts = mx.gluon.utils.split_and_load(x, contexts, even_split=False)
            losses = [nd.sin(net(part)).sum() for part in parts]
        autograd.backward(losses)
        trainer.step(BATCH)
    return values(net)


def branches_by_sample(place):
    """Layers that only one rank uses in a step, or none. Weight decay would show a needless update."""
    net = stack(*(nn.Dense(1, in_units=3) for _ in range(3)))
    trainer = start(net, place, wd=0.5)
    for step, x in enumerate(batches(place, 3)):
        layers = [net[(step + (sample >= 2)) % 3] for sample in range(BATCH)][place.rows]
        with autograd.record():
            loss = sum(nd.sin(layer(x[row : row + 1])).sum() for row, layer in enumerate(layers))
        loss.backward()
        trainer.step(BATCH, ignore_stale_grad=True)
    return values(net)


def clipped(place):
    net = nn.Dense(2)
    trainer = start(net, place)
    for x in batches(place, 3):
        with autograd.record():
            loss = nd.sin(net(x)).sum()
        loss.backward()
        trainer.allreduce_grads()
        mx.gluon.utils.clip_global_norm([net.weight.grad(), net.bias.grad()], 0.5)
        trainer.update(1)
    return values(net)


def normalized(place, hybridize=False):
    """One process uses the plain layer, so the reference shares no code with the pooling."""
    norm = nn.BatchNorm if place.kvstore == "device" else nn.SyncBatchNorm
    net = stack(nn.Conv1D(3, 1), norm(), nn.Activation("tanh"), nn.Dense(2), norm())
    net.hybridize(hybridize)
    return fit(net, start(net, place), batches(place, 2, 4))


def normalized_and_hybridized(place):
    return normalized(place, hybridize=True)


def embedded(place, optimizer="sgd", hybridize=False, **options):
    """A sparse gradient beside dense ones. The ranks touch some rows in common, and most not at all."""
    net = stack(nn.Embedding(40, 3, sparse_grad=True), nn.Dense(2))
    net.hybridize(hybridize)
    trainer = start(net, place, optimizer, **options)
    tokens = np.random.default_rng(0).integers(12, size=(STEPS, BATCH, 2))
    return fit(net, trainer, (nd.array(batch[place.rows], place.ctx) for batch in tokens))


def sparse_and_lazy(place):
    return embedded(place, momentum=0.9, wd=0.1, lazy_update=True)


def sparse_and_hybridized(place):
    return embedded(place, "adam", hybridize=True)


def sparse_on_one_rank(place):
    net = stack(nn.Embedding(9, 1, sparse_grad=True), nn.Embedding(9, 1, sparse_grad=True))
    trainer = start(net, place)
    for step in range(STEPS):
        with autograd.record():
            samples = range(BATCH)[place.rows]
            loss = sum(nd.sin(net[(step + (row >= 2)) % 2](nd.array([row + step]))) for row in samples)
        loss.backward()
        trainer.step(BATCH, ignore_stale_grad=True)
    return values(net)


def module(place):
    """Each rank binds half of a batch of four, and Module must divide by the whole."""
    inputs = np.random.default_rng(0).normal(size=(12, 3)).astype("float32")
    labels, batch = inputs.sum(1), 4
    if place.kvstore != "device":
        inputs, labels, batch = inputs[place.rank :: 2], labels[place.rank :: 2], 2
    mx.random.seed(place.rank)
    symbol = mx.sym.LinearRegressionOutput(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1), name="softmax"
    )
    model = mx.mod.Module(symbol)
    save = mx.callback.do_checkpoint(f"module-of-rank-{place.rank}")
    train = mx.io.NDArrayIter(inputs, labels, batch)
    model.fit(
        train,
        eval_metric="mse",
        kvstore=place.kvstore,
        num_epoch=1,
        epoch_end_callback=save,
        optimizer_params={"learning_rate": 0.3},
    )
    return [array.asnumpy() for array in model.get_params()[0].values()]


def estimator(place):
    """The estimator chooses the batch size, so it must count the samples of all ranks."""
    net = nn.Dense(1, in_units=3)
    fitter = estimators.Estimator(net, mx.gluon.loss.L2Loss(), trainer=start(net, place), context=place.ctx)
    handlers = [
        estimators.CheckpointHandler(".", f"estimator-of-rank-{place.rank}", max_checkpoints=1),
        estimators.EarlyStoppingHandler(fitter.train_metrics[0], min_delta=0.05),
    ]
    fitter.fit([(x, x.sum(1)) for x in batches(place, 3)], epochs=20, event_handlers=handlers)
    return [*values(net), fitter.current_epoch]


TRAININGS = [
    dense,
    deferred_and_hybridized,
    initialized_again,
    loaded_on_rank_0_only,
    two_contexts,
    branches_by_sample,
    clipped,
    normalized,
    normalized_and_hybridized,
    sparse_and_lazy,
    sparse_and_hybridized,
    sparse_on_one_rank,
    module,
    estimator,
]
