"""Programs that run on both MXNet and gluonlike. scripts/record_mxnet_sparse.py keeps MXNet's results."""

from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("mxnet.npz")

FIRST = [[0, 0, 0], [1, -2, 0], [0, 0, 0], [0, 3, 0.5]]
SECOND = [[4, 0, 0], [0, 2, 0], [0, 0, 0], [0, 0, 0]]

EXPRESSIONS = """
r; c; r + s; r - s; r * s; c + k; c - k; c * k; r + d; d + r; c + d; r * d; d * r; c * d; r / d
nd.elemwise_mul(d, r); nd.broadcast_mul(c, d[:1]); nd.broadcast_div(c, d[:, :1]); nd.add_n(r, s, r)
r * 2; 2 * c; r / 4; r + 1; r + 0; -c; abs(r); r.square(); nd.relu(c); nd.exp(r); r.clip(-1, 1); r.T; r ** 2
r.copy(); c.astype("float64"); r.astype("float16"); nd.zeros_like(r); nd.ones_like(c); nd.stop_gradient(r)
r.sum(); c.sum(axis=0); c.sum(axis=1, keepdims=True); c.mean(axis=1); nd.norm(r); r.norm(axis=1); c.max()
c[1]; c[-1]; c[1:3]; r[:]; nd.slice(c, (1, 1), (4, 3)); nd.take(c, nd.array([3, 1, 3, 0]))
nd.concat(c, k, dim=0); nd.contrib.getnnz(c); nd.contrib.getnnz(c, axis=1)
nd._internal._square_sum(r, axis=1)
sparse.dot(c, d.T); sparse.dot(k, d, transpose_a=True); sparse.dot(c, r, transpose_a=True)
sparse.dot(c, d, transpose_a=True, forward_stype="default"); sparse.dot(c, d, transpose_b=True)
sparse.dot(c, s.T.tostype("row_sparse")); sparse.dot(d.T, c); sparse.dot(r, d.T)
sparse.retain(r, nd.array([0, 3])); sparse.add(r, s); sparse.multiply(c, 3); nd.cast_storage(c, "default")
nd.Embedding(nd.array([[3, 0], [1, 1]]), r, 4, 3); nd.array(r); sparse.array(c, dtype="int32")
sparse.zeros("csr", (2, 3)); nd.zeros((2, 3), stype="row_sparse", dtype="int8"); sparse.csr_matrix((2, 3))
sparse.csr_matrix(([1, 2], [0, 3], [0, 1, 1, 2])); sparse.csr_matrix(np.eye(2)); sparse.csr_matrix([[0, 1]])
sparse.row_sparse_array((np.ones((2, 2, 2)), [1, 3])); sparse.row_sparse_array(([[1, 2]], [1]), shape=(5, 2))
sparse.row_sparse_array((3, 2, 2)); nd.array([0, 5, 0]).tostype("row_sparse"); r.copyto(d); d.copyto(r)
nd.sgd_update(d, r, lr=0.5, wd=0.1, out=d); nd.sgd_update(d, r, lr=0.5, wd=0.1, lazy_update=False, out=d)
nd.sgd_mom_update(d, r, e, lr=0.5, momentum=0.5, out=d) + e
nd.adam_update(d, r, e, e.copy(), lr=0.5, out=d) + e; sparse.adagrad_update(d, r, e, lr=0.5, out=d) + e
"""
EXPRESSIONS = [each.strip() for line in EXPRESSIONS.strip().splitlines() for each in line.split(";")]


def evaluate(mx, expression):
    nd = mx.nd
    first, second = nd.array(FIRST), nd.array(SECOND)
    names = {
        "r": first.tostype("row_sparse"),
        "s": second.tostype("row_sparse"),
        "c": first.tostype("csr"),
        "k": second.tostype("csr"),
        "d": nd.arange(1, 13).reshape(4, 3),
        "e": nd.ones((4, 3)),
    }
    return eval(expression, {"np": np, "nd": nd, "sparse": nd.sparse, **names})


def described(array):
    facts = {"stype": np.array(array.stype), "dense": array.asnumpy()}
    if array.stype == "row_sparse":
        facts["rows"] = array.indices.asnumpy()
    # MXNet leaves spare room, with arbitrary contents, in some of its results.
    if array.stype == "csr" and 0 < array.data.size == np.count_nonzero(facts["dense"]):
        facts.update({part: getattr(array, part).asnumpy() for part in ("data", "indices", "indptr")})
    return facts


def saved_arrays(mx):
    expressions = (
        "r",
        "c",
        "d",
        'c.astype("float64")',
        "sparse.row_sparse_array((np.ones((2, 2, 2)), [1, 3]))",
    )
    return {f"array{number}": evaluate(mx, each) for number, each in enumerate(expressions)}


def saved_zeros(mx):
    return [mx.nd.sparse.zeros(stype, (2, 3)) for stype in ("row_sparse", "csr")]


TABLE = np.cos(np.arange(24)).reshape(8, 3)
BATCHES = [[[1, 3], [3, 6]], [[0, 1], [1, 1]], [[6, 2], [5, 3]], [[1, 2], [7, 7]]]
DECAYING = {"learning_rate": 0.1, "wd": 0.1}

OPTIMIZERS = {
    "sgd": ("sgd", DECAYING),
    "momentum": ("sgd", {**DECAYING, "momentum": 0.9, "clip_gradient": 0.3}),
    "eager-momentum": ("sgd", {**DECAYING, "momentum": 0.9, "lazy_update": False}),
    "adam": ("adam", DECAYING),
    "eager-adam": ("adam", {**DECAYING, "lazy_update": False}),
    "adagrad": ("adagrad", {"learning_rate": 0.1, "clip_gradient": 0.3}),
    "group-adagrad": ("groupadagrad", {"learning_rate": 0.1}),
    "ftrl": ("ftrl", {}),
    "nag": ("nag", {**DECAYING, "momentum": 0.9}),
}
LAYERS = "Embedding", "SparseEmbedding"


def begun(mx, layer, optimizer, contexts=None):
    if layer == "Embedding":
        net = mx.gluon.nn.Embedding(8, 3, sparse_grad=True)
    else:
        net = mx.gluon.contrib.nn.SparseEmbedding(8, 3)
    net.initialize(mx.init.Constant(mx.nd.array(TABLE)), contexts)
    return net, mx.gluon.Trainer(net.collect_params(), *OPTIMIZERS[optimizer])


def train(mx, net, trainer, batches=BATCHES):
    """The table after a step on each batch, which is split over the net's contexts."""
    for batch in batches:
        with mx.autograd.record():
            parts = mx.gluon.utils.split_and_load(mx.nd.array(batch), net.weight.list_ctx())
            losses = [(net(ids) - 0.5).square().sum() for ids in parts]
        mx.autograd.backward(losses)
        trainer.step(2)
    return net(mx.nd.arange(8, ctx=net.weight.list_ctx()[-1])).asnumpy()
