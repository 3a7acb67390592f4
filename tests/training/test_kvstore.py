"""Stores within one process. The values, and the calls that a user's store gets, are MXNet 1.9.1's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, nd, nn
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.training.kvstore import KVStore, KVStoreBase


def pulled(store, key, shape=2):
    out = nd.zeros(shape)
    store.pull(key, out)
    return out.asnumpy().tolist()


@pytest.fixture
def store():
    store = mx.kv.create()
    store.init(3, nd.ones(2))
    return store


@pytest.mark.parametrize("name", ["local", "device", "nccl", "LOCAL"])
def test_a_push_replaces_the_stored_array_by_the_sum_over_contexts(name):
    store, first = mx.kv.create(name), nd.ones(2)
    store.init(["a", "b"], [first, nd.zeros(2)])
    first[:] = 9
    assert (store.type, store.rank, store.num_workers, pulled(store, "a")) == (name.lower(), 0, 1, [1, 1])
    store.push(["a", "b", "b"], [[first, nd.full(2, 3, mx.cpu(1))], nd.full(2, 2), nd.full(2, 4)])
    assert (pulled(store, "a"), pulled(store, "b"), first.asnumpy().tolist()) == ([12, 12], [6, 6], [9, 9])


def test_pushpull_writes_back_and_broadcast_initializes(store):
    values = [nd.ones(2), nd.ones(2, mx.cpu(1))]
    store.pushpull(3, values)
    assert_array_equal([value.asnumpy() for value in values], np.full((2, 2), 2))
    store.broadcast(5, nd.full(2, 7), values)
    assert values[1].asnumpy().tolist() == pulled(store, 5) == [7, 7]


def test_an_updater_gets_the_sum(store):
    def update(key, total, stored):
        stored += total * key

    store._set_updater(update)
    store.push(3, [nd.ones(2), nd.ones(2)])
    assert pulled(store, 3) == [7, 7]


def test_an_optimizer_continues_from_its_saved_states(store, tmp_path):
    store.set_optimizer(mx.optimizer.SGD(learning_rate=0.5, momentum=0.5))
    store.push(3, nd.ones(2))
    store.save_optimizer_states(tmp_path / "states", dump_optimizer=True)
    store.set_optimizer(mx.optimizer.SGD(learning_rate=9))
    store.load_optimizer_states(tmp_path / "states")
    store.push(3, nd.ones(2))
    assert pulled(store, 3) == [1 - 0.5 - 0.75] * 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda kv: kv.init(3, nd.ones(2)), ArgumentError, "only once"),
        (lambda kv: kv.push([3, 9], [nd.zeros(2)] * 2), ArgumentError, "unknown key 9"),
        (lambda kv: kv.push(3, nd.ones(1)), ShapeError, r"\(2,\), but push got \(1,\)"),
        (lambda kv: kv.push(3, nd.ones(2, dtype="int32")), DTypeError, "int32"),
        (lambda kv: kv.push([3, 3], [nd.ones(2)]), ArgumentError, "each of 2 keys"),
        (lambda kv: kv.push(3, []), ArgumentError, "expects arrays"),
        (lambda kv: kv.push(3.0, nd.ones(2)), ArgumentError, "integers or strings"),
        (lambda kv: kv.pushpull(3, nd.zeros(2), nd.ones(3)), ShapeError, "pushpull"),
        (lambda kv: kv.pull(3), ArgumentError, "NoneType"),
        (lambda kv: kv.save_optimizer_states("x"), ArgumentError, "no optimizer"),
        (lambda kv: kv.set_gradient_compression({"type": "2bit"}), ArgumentError, "compress"),
        (lambda kv: kv.is_capable("x"), ArgumentError, "capability"),
        (lambda kv: mx.kv.create("dist_async"), ArgumentError, "dist_sync"),
    ],
)
def test_mistakes_are_named_and_change_nothing(store, call, error, message):
    with pytest.raises(error, match=message):
        call(store)
    assert pulled(store, 3) == [1, 1]


def no_rows(ctx=None):
    return nd.sparse.zeros("row_sparse", (4, 2), ctx)


@pytest.fixture(params=["row_sparse", "default"])
def table(request):
    store = mx.kv.create()
    store.init("t", nd.arange(8).reshape(4, 2).tostype(request.param))
    return store


def test_rows_are_pulled_by_ids_of_any_shape_with_repeats(table):
    outs = [no_rows(), no_rows(mx.cpu(1))]
    table.row_sparse_pull("t", outs, row_ids=nd.array([[3, 1], [1, 1]]))
    for out in outs:
        assert (out.indices.asnumpy().tolist(), out.data.asnumpy().tolist()) == ([1, 3], [[2, 3], [6, 7]])
    table.row_sparse_pull(["t"], [outs], row_ids=[[nd.array([2]), nd.array([0, 0], dtype="int64")]])
    assert [out.data.asnumpy().tolist() for out in outs] == [[[4, 5]], [[0, 1]]]


def test_a_sparse_push_replaces_the_table_and_a_sparse_out_needs_asking_for(table):
    row, out = nd.sparse.row_sparse_array(([[1, 1]], [2]), shape=(4, 2)), no_rows()
    table.push("t", [row, row])
    assert pulled(table, "t", (4, 2)) == [[0, 0], [0, 0], [2, 2], [0, 0]]
    with pytest.warns(UserWarning, match="row_sparse_pull"):
        table.pull("t", out)
    assert not out.indices.size
    table.pull("t", out, ignore_sparse=False)
    assert out.indices.asnumpy().tolist() == [2]


def test_bad_rows_are_refused_before_anything_is_copied(table):
    out, ids = no_rows(), nd.array([1])
    for second, row_ids, message in [
        (no_rows(), [ids, nd.array([4])], "Row id 4"),
        (no_rows(), [ids] * 3, "3 in row_ids"),
        (no_rows(), None, "row_ids expects arrays"),
        (nd.zeros((4, 2)), ids, "to row_sparse arrays"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            table.row_sparse_pull("t", [out, second], row_ids=row_ids)
    assert not out.indices.size


class Doubling(KVStoreBase):
    """As if a second worker had the same gradients."""

    num_workers = 2

    def __init__(self):
        self.calls = []

    def broadcast(self, key, value, out, priority=0):
        self.calls.append(("broadcast", key, type(value), type(out)))
        out[0][:] = 1

    def pushpull(self, key, value, out=None, priority=0):
        self.calls.append(("pushpull", key, type(value), out, priority))
        value[0] *= 2


class Updating(KVStore):
    pass


def layer_and_trainer(kvstore, **options):
    net = nn.Dense(1, weight_initializer="ones", bias_initializer="ones")
    net.initialize()
    return net, Trainer(
        net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.5}, kvstore, **options
    )


def step(net, trainer):
    with autograd.record():
        output = net(nd.array([[3]]))
    output.backward()
    trainer.step(2)
    return output.asscalar(), net.weight.data().asscalar()


def test_a_registered_store_gives_the_first_weights_and_the_gradients(monkeypatch):
    monkeypatch.setattr(KVStoreBase, "kv_registry", {})
    KVStoreBase.register(Doubling)
    net = nn.Dense(1)
    net.initialize()
    trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5}, "doubling")
    assert step(net, trainer) == (3 + 1, 1 - 0.5 * 6 / 2)
    assert trainer._kvstore.calls == [
        ("broadcast", 0, nd.NDArray, list),
        ("broadcast", 1, nd.NDArray, list),
        ("pushpull", 0, list, None, 0),
        ("pushpull", 1, list, None, -1),
    ]
    with pytest.raises(ArgumentError, match="update_on_kvstore=False"):
        layer_and_trainer(Doubling(), update_on_kvstore=True)


@pytest.mark.parametrize("kind", [KVStore, Updating])
@pytest.mark.parametrize("update_on_kvstore", [None, True, False])
def test_the_result_does_not_depend_on_who_updates(kind, update_on_kvstore, tmp_path):
    net, trainer = layer_and_trainer(kind(), update_on_kvstore=update_on_kvstore)
    step(net, trainer)
    trainer.save_states(tmp_path / "states")
    trainer.load_states(tmp_path / "states")
    trainer.set_learning_rate(0.25)
    assert_allclose(step(net, trainer)[1], 1 - 0.75 - (0.5 * 0.75 + 0.25 * 1.5))


def test_a_store_that_updates_holds_the_weights_and_refuses_what_would_bypass_it():
    net, trainer = layer_and_trainer(store := Updating())
    step(net, trainer)
    assert pulled(store, 1, (1, 1)) == [[0.25]]
    with pytest.raises(ArgumentError, match="allreduce_grads needs update_on_kvstore=False"):
        trainer.allreduce_grads()
    net.weight.set_data(nd.zeros((1, 1)))
    with pytest.raises(ArgumentError, match="was changed after the store took"):
        step(net, trainer)
