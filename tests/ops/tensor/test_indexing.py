"""Indices outside their range, and indices that their element type cannot hold."""

import math
import pickle

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, sym
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import ArgumentError
from tests.ops.ways import each_way, evaluate

TABLE = np.arange(6, dtype="float32").reshape(3, 2)

LOOKUPS = {
    "Embedding": lambda F, table, ids: F.Embedding(ids, table, input_dim=3, output_dim=2),
    "SparseEmbedding": lambda F, table, ids: F.contrib.SparseEmbedding(ids, table, input_dim=3, output_dim=2),
    "take": lambda F, table, ids: F.take(table, ids),
    "pick": lambda F, table, ids: F.pick(table, ids, axis=0),
    "batch_take": lambda F, table, ids: F.batch_take(F.transpose(table), ids),
}


@each_way
@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize("id", [3, 500, -2, math.inf, math.nan])
def test_an_id_outside_the_table_is_refused_with_a_remedy(way, lookup, id):
    remedy = "input_dim" if "Embedding" in lookup else "mode='clip'"
    with pytest.raises(ArgumentError, match=f"(id|Index) {id} is outside.*{remedy}"):
        evaluate(way, LOOKUPS[lookup], TABLE, [1, id])


@each_way
@pytest.mark.parametrize("lookup", LOOKUPS)
def test_the_padding_reads_entry_zero(way, lookup):
    result, gradient = evaluate(way, LOOKUPS[lookup], TABLE, [2, -1])
    reads_rows = result.ndim == 2
    assert result.tolist() == ([[4, 5], [0, 1]] if reads_rows else [4, 1])
    assert gradient.tolist() == ([[1, 1], [0, 0], [1, 1]] if reads_rows else [[0, 1], [0, 0], [1, 0]])


@each_way
def test_an_explicit_mode_clips(way):
    taken, _ = evaluate(way, lambda F, x, ids: F.take(x, ids, mode="clip"), TABLE, [500, -7])
    picked, _ = evaluate(way, lambda F, x, ids: F.pick(x, ids, axis=0, mode="clip"), TABLE, [500, -7])
    assert (taken.tolist(), picked.tolist()) == ([[4, 5], [0, 1]], [4, 1])


def test_a_graph_names_the_mode_only_if_it_was_given():
    """MXNet knows no mode None."""
    operands = sym.var("a"), sym.var("b")
    for function in sym.take, sym.pick:
        assert "mode" not in function(*operands).tojson()
        assert '"mode": "clip"' in function(*operands, mode="clip").tojson()


@pytest.mark.parametrize(
    ("name", "fields"), [("take", [0, "clip"]), ("pick", [-1, False, "clip"]), ("_sparse_cross_entropy", [])]
)
def test_operators_take_the_fields_that_version_0_1_pickled(name, fields):
    op = pickle.loads(pickle.dumps(REGISTRY[name](*fields)))
    result = op(nd.array([[0, math.log(3)]]), nd.array([0 if name == "take" else 1]))
    assert result.asnumpy().max() == pytest.approx(math.log(3 if fields else 4 / 3))


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int8", "int64"])
def test_embedding_takes_ids_of_any_type(dtype):
    table = nd.arange(3000).reshape((-1, 1))
    result = nd.Embedding(nd.array([127, 0, 2.9], dtype=dtype), table, 3000, 1)
    assert result.asnumpy().tolist() == [[127], [0], [2]]


@each_way
@pytest.mark.parametrize("name", ["ROIPooling", "_contrib_ROIAlign"])
@pytest.mark.parametrize("image", [2, math.nan])
def test_a_region_of_an_image_beyond_the_batch_is_refused(way, name, image):
    pool = REGISTRY[name]((2, 2), 1.0)
    with pytest.raises(ArgumentError, match="beyond the batch of 2"):
        evaluate(
            way, lambda F, *inputs: pool(*inputs), np.ones((2, 1, 4, 4), "float32"), [[image, 0, 0, 3, 3]]
        )


@pytest.mark.parametrize(
    ("dtype", "length", "result_type"),
    [
        ("float16", 2049, "float16"),
        ("float16", 2050, "float32"),
        ("uint8", 256, "uint8"),
        ("uint8", 301, "float32"),
        ("bool", 3, "float32"),
        ("float32", 2**24 + 2, "float64"),
    ],
)
def test_the_position_of_an_extreme_is_exact(dtype, length, result_type):
    line = np.zeros((1, length), dtype)
    line[0, -1] = 1
    for found in nd.argmax(nd.from_numpy(line), axis=1), nd.argmin(nd.from_numpy(line) == 0):
        assert (found.dtype, int(found.asscalar())) == (np.dtype(result_type), length - 1)


@each_way
@pytest.mark.parametrize(
    "lookup",
    [
        lambda F, table, ids: F.Embedding(ids, table, input_dim=3000, output_dim=1),
        lambda F, table, ids: F.take(table, ids),
        lambda F, table, ids: F.softmax_cross_entropy(F.transpose(table), ids),
    ],
)
def test_an_id_that_its_type_may_have_rounded_is_refused(way, lookup):
    table = np.zeros((3000, 1), "float32")
    evaluate(way, lookup, table, np.array([2047], "float16"))
    with pytest.raises(ArgumentError, match=r"2048 is not one from 0 to 2047.*dtype='int32'"):
        evaluate(way, lookup, table, np.array([2049], "float16"))


def test_matches_beyond_what_float16_counts_are_exact():
    scores = np.zeros((1, 2050), "float16")
    scores[0, -1] = 1
    assert nd.contrib.bipartite_matching(nd.from_numpy(scores), threshold=0.5)[0].asscalar() == 2049


@pytest.mark.parametrize("function", [sym.argsort, sym.topk])
@pytest.mark.parametrize(("length", "dtype"), [(2050, "float16"), (257, "uint8"), (2**24 + 2, "float32")])
def test_sorting_refuses_a_type_that_cannot_hold_its_indices(function, length, dtype):
    indices = function(sym.var("x"), dtype=dtype)
    assert indices.infer_shape(x=(length - 1,))[1]
    with pytest.raises(mx.MXNetError, match=f"cannot number {length} entries in {dtype}. Use dtype='int32'"):
        indices.infer_shape(x=(length,))


def test_the_best_values_need_no_type_for_indices():
    assert nd.topk(nd.arange(3000), ret_typ="value", dtype="float16").asscalar() == 2999
