import copy
import mmap
import resource
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, gluon, nd, nn, optimizer
from gluonlike.core import memory
from gluonlike.core.state import override
from gluonlike.errors import ArgumentError, AutogradError, MXNetError
from tests.array.sparse import scenarios
from tests.array.sparse.scenarios import BATCHES, TABLE

each_mode = pytest.mark.parametrize("hybridize", [False, True])
TWO_CPUS = [mx.cpu(0), mx.cpu(1)]


@pytest.mark.parametrize("name", scenarios.OPTIMIZERS)
@pytest.mark.parametrize(
    ("layer", "hybridize", "contexts"),
    [
        ("Embedding", False, None),
        ("Embedding", True, None),
        ("Embedding", True, TWO_CPUS),
        ("SparseEmbedding", False, TWO_CPUS),
    ],
)
def test_training_ends_at_mxnets_weights(layer, hybridize, contexts, name, mxnet):
    net, trainer = scenarios.begun(mx, layer, name, contexts)
    if hybridize:
        net.hybridize()
    # MXNet's NAG decays the velocity by the new weight if that is dense, but by the old if it is sparse.
    expected = mxnet["Embedding nag" if name == "nag" else f"{layer} {name}"]
    assert_allclose(scenarios.train(mx, net, trainer), expected, atol=1e-5)


class TwoLookups(nn.HybridBlock):
    """Two layers share a table. With `tied`, a dense layer uses it too."""

    def __init__(self, rows=8, tied=False, dtype="float32"):
        super().__init__()
        self.first = nn.Embedding(rows, 3, dtype, sparse_grad=True)
        self.second = nn.Embedding(rows, 3, dtype, sparse_grad=True, params=self.first.params)
        self.decoder = nn.Dense(rows, in_units=3, use_bias=False, params=self.first.params) if tied else None

    def hybrid_forward(self, F, ids, others):
        total = self.first(ids).sum() + 2 * self.second(others).sum()
        return total + self.decoder(F.ones((1, 3))).sum() if self.decoder else total


def backward(net, ids, others, ctx=None):
    with autograd.record():
        total = net(nd.array(ids, ctx), nd.array(others, ctx, "int32"))
    total.backward()


def two_lookups(hybridize, **options):
    net = TwoLookups(**options)
    net.initialize()
    net.hybridize(hybridize)
    return net, net.first.weight


def by_row(grad):
    assert grad.stype == "row_sparse"
    return dict(zip(grad.indices.asnumpy().tolist(), grad.data.asnumpy().mean(axis=1).tolist(), strict=True))


@each_mode
def test_each_backward_pass_replaces_the_rows_of_shared_lookups(hybridize):
    net, weight = two_lookups(hybridize)
    backward(net, [[5, 1], [5, 5]], [1, 2])
    assert by_row(weight.grad()) == {1: 3, 2: 2, 5: 3}
    backward(net, [7], [0])
    assert by_row(weight.grad()) == {0: 2, 7: 1}


@each_mode
def test_rows_accumulate_until_zero_grad(hybridize):
    net, weight = two_lookups(hybridize)
    weight.grad_req = "add"
    backward(net, [5], [1])
    backward(net, [1], [2])
    assert by_row(weight.grad()) == {1: 3, 2: 2, 5: 1}
    net.collect_params().zero_grad()
    assert weight.grad().indices.shape == (0,)
    backward(net, [4], [4])
    assert by_row(weight.grad()) == {4: 3}


@each_mode
def test_a_dense_use_of_the_table_adds_every_row(hybridize):
    net, weight = two_lookups(hybridize, rows=3, tied=True)
    backward(net, [0], [1])
    assert by_row(weight.grad()) == {0: 2, 1: 3, 2: 1}


@each_mode
def test_the_padding_trains_row_zero_and_other_ids_outside_the_table_are_refused(hybridize):
    net, weight = two_lookups(hybridize)
    with pytest.raises(ArgumentError, match="id 99 is outside the range"):
        backward(net, [0, 99], [7])
    backward(net, [-1, 7], [7])
    assert by_row(weight.grad()) == {0: 1, 7: 3}


@each_mode
def test_autograd_grad_gives_rows_and_second_derivatives(hybridize):
    net, weight = two_lookups(hybridize)
    with autograd.record(), override(detects_anomalies=not hybridize):
        total = net(nd.array([1]), nd.array([2]))
        assert by_row(autograd.grad(total, weight.data(), retain_graph=True)[0]) == {1: 1, 2: 2}
        slope = autograd.grad(total**2, weight.data(), create_graph=True)[0][1, 0]
    slope.backward()
    assert by_row(weight.grad()) == {1: 2, 2: 4}


def test_clipping_scales_stored_rows_together_with_dense_arrays():
    rows, empty = nd.sparse.row_sparse_array(([[3, 0]], [5]), (10**12, 2)), nd.sparse.zeros("csr", (2, 2))
    dense = nd.array([4])
    assert gluon.utils.clip_global_norm([rows, dense, empty], 1) == pytest.approx(5)
    assert_allclose([*rows.data.asnumpy()[0], dense.asscalar()], [0.6, 0, 0.8])


def test_update_refuses_different_rows_on_two_contexts():
    net = TwoLookups()
    net.initialize(ctx=TWO_CPUS)
    trainer = Trainer(net.collect_params(), "sgd")
    backward(net, [1], [1], mx.cpu(0))
    backward(net, [1], [2], mx.cpu(1))
    with pytest.raises(AutogradError, match="different gradients"):
        trainer.update(1)
    trainer.allreduce_grads()
    assert [by_row(grad) for grad in net.first.weight.list_grad()] == [{1: 4, 2: 2}] * 2


@pytest.mark.parametrize("name", sorted(set(optimizer.Optimizer.opt_registry) - {"sgld"}))
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_every_optimizer_takes_a_gradient_with_all_rows_like_a_dense_one(name, stype):
    weights, grad = [nd.array(TABLE), nd.array(TABLE).tostype(stype)], nd.array(TABLE[::-1])
    for weight, gradient in zip(weights, [grad, grad.tostype("row_sparse")], strict=True):
        updater = optimizer.get_updater(optimizer.create(name))
        for _ in range(2):
            updater(0, gradient, weight)
    assert not np.array_equal(weights[0].asnumpy(), np.float32(TABLE))
    assert_allclose(weights[1].asnumpy(), weights[0].asnumpy(), atol=1e-6)


def test_a_gradient_without_rows_changes_nothing():
    weight = nd.array(TABLE)
    optimizer.get_updater(optimizer.Adam(wd=1))(0, nd.sparse.zeros("row_sparse", weight.shape), weight)
    assert_array_equal(weight.asnumpy(), np.float32(TABLE))


@each_mode
@pytest.mark.parametrize(
    ("name", "options", "dtype", "contexts"),
    [
        ("sgd", {"momentum": 0.9, "wd": 0.1}, "float32", TWO_CPUS),
        ("adam", {"multi_precision": True}, "float16", TWO_CPUS),
        ("adagrad", {}, "float32", [mx.cpu()]),
    ],
)
def test_a_step_neither_allocates_a_table_nor_touches_other_rows(
    hybridize, name, options, dtype, contexts, monkeypatch
):
    rows, used = 300_000, [5, 7, 299_999]
    net = TwoLookups(rows, dtype=dtype)
    net.initialize(mx.init.One(), contexts)
    net.hybridize(hybridize)
    weight, trainer = net.first.weight, Trainer(net.collect_params(), name, options)
    weight.grad_req = "add"

    def step():
        for ctx in contexts * 2:
            backward(net, used[:2], used[1:], ctx)
        trainer.allreduce_grads()
        gluon.utils.clip_global_norm(weight.list_grad(), 1)
        trainer.update(1)
        weight.zero_grad()

    step()
    for place, table in enumerate(weight.list_data()):
        table[100] = place + 2  # A copy of the whole table would overwrite this.
    monkeypatch.setattr(memory, "pool", memory.Pool())  # Blocks that it holds would be lent unseen.
    tracemalloc.start()
    try:
        step()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < rows / 2  # Not even a byte for each row.
    for place, table in enumerate(weight.list_data()):
        assert np.flatnonzero(table.asnumpy()[:, 0] != 1).tolist() == sorted([*used, 100])
        assert table[100, 0].asscalar() == place + 2


@each_mode
def test_a_step_does_not_even_read_other_rows(hybridize):
    def page_faults(action):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        action()
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    def step():
        backward(net, [5, 7], [7, 999_999])
        trainer.step(1)

    net = TwoLookups(1_000_000)
    net.hybridize(hybridize)
    pages = mmap.mmap(-1, 12_000_000, mmap.MAP_PRIVATE)
    table = np.frombuffer(pages, np.float32).reshape(-1, 3)
    net.first.weight._adopt([nd.NDArray(table, mx.cpu())])
    trainer = Trainer(net.collect_params(), "sgd")
    step()
    pages.madvise(mmap.MADV_DONTNEED)  # Each page faults again when it is next read.
    during_step, during_scan = page_faults(step), page_faults(table.sum)
    if during_step + during_scan < 100:
        pytest.skip("This system does not count a fault for each page.")
    assert during_step < during_scan / 4


def test_row_sparse_data_gives_the_rows_and_passes_gradients_on():
    weight = nn.Parameter("weight", shape=(8, 3), stype="row_sparse", grad_stype="row_sparse")
    weight.initialize(mx.init.Constant(nd.array(TABLE)), TWO_CPUS)
    ids = nd.array([[6, 1], [6, 6]], mx.cpu(1))
    for rows, ctx in zip(weight.list_row_sparse_data(ids), TWO_CPUS, strict=True):
        assert (rows.context, rows.indices.asnumpy().tolist()) == (ctx, [1, 6])
        assert_array_equal(rows.data.asnumpy(), np.float32(TABLE[[1, 6]]))
    with autograd.record():
        found = nd.Embedding(ids, weight.row_sparse_data(ids), 8, 3, sparse_grad=True)
    found.backward()
    assert by_row(weight.grad(mx.cpu(1))) == {1: 1, 6: 3}
    with pytest.raises(ArgumentError, match=r"Row id 8\.0 is outside"):
        weight.row_sparse_data(nd.array([8]))
    with pytest.raises(MXNetError, match="not 'row_sparse'"):
        nn.Parameter("dense").row_sparse_data(ids)


def test_a_copied_or_exported_net_trains_alike(mxnet, tmp_path):
    net, _ = scenarios.begun(mx, "Embedding", "adam")
    net.hybridize()
    expected = net(nd.array(BATCHES[0])).asnumpy()
    graph, arrays = net.export(tmp_path / "net")
    assert_array_equal(
        nn.SymbolBlock.imports(graph, "data", arrays)(nd.array(BATCHES[0])).asnumpy(), expected
    )
    twin = copy.deepcopy(net)
    trainer = Trainer(twin.collect_params(), *scenarios.OPTIMIZERS["adam"])
    assert_allclose(scenarios.train(mx, twin, trainer), mxnet["Embedding adam"], atol=1e-5)
