import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn, sym, test_utils
from gluonlike.array.sparse import distinct_rows, read_rows, write_rows
from gluonlike.errors import ArgumentError, ShapeError
from tests.array.sparse import scenarios
from tests.array.sparse.scenarios import FIRST, SECOND

each_stype = pytest.mark.parametrize("stype", ["row_sparse", "csr"])
HUGE = 10**12


@pytest.mark.parametrize("expression", scenarios.EXPRESSIONS)
def test_values_indices_and_storage_types_are_mxnets(expression, mxnet):
    prefix = f"{expression} | "
    expected = {key.removeprefix(prefix): value for key, value in mxnet.items() if key.startswith(prefix)}
    actual = scenarios.described(scenarios.evaluate(mx, expression))
    assert actual.pop("stype") == expected.pop("stype")
    for name, value in expected.items():
        assert_allclose(actual[name], value, rtol=1e-5, strict=True, err_msg=name)


@pytest.mark.parametrize("seed", range(6))
def test_csr_arithmetic_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 9, 2)
    a, b = (
        scipy.sparse.csr_array(rng.random((height, width)) * (rng.random((height, width)) < seed / 5))
        for _ in "ab"
    )
    x, y, right, left = (
        nd.array(a),
        nd.sparse.array(b.tocsc()),
        rng.random((width, 3)),
        rng.random((height, 3)),
    )
    for actual, expected in [
        (x + y, a + b),
        (x - y, a - b),
        (x * y, a * b),
        (x[1::2], a[1::2]),
        (x[::-1], a[::-1]),
    ]:
        assert actual.dtype == np.float64
        assert_allclose(actual.asscipy().toarray(), expected.toarray())
    assert_allclose(nd.dot(x, nd.array(right, dtype="float64")).asnumpy(), a @ right)
    assert_allclose(nd.dot(x, nd.array(right[:, 0], dtype="float64")).asnumpy(), a @ right[:, 0])
    assert_allclose(nd.dot(x, nd.array(left, dtype="float64"), transpose_a=True).asnumpy(), a.T @ left)


def test_nothing_dense_is_made_of_arrays_too_large_for_that():
    rows = nd.sparse.row_sparse_array(([[3, 0], [0, 4]], [HUGE - 1, 7]), (HUGE, 2))
    rows += rows * nd.array([2]) - rows
    assert (rows.norm().asscalar(), rows.indices.asnumpy().tolist()) == (10, [7, HUGE - 1])
    matrix = nd.sparse.csr_matrix(([2, 5], ([1, 0], [7, 9])), (2, HUGE))
    assert nd.dot(matrix, rows).asnumpy().tolist() == [[0, 0], [0, 16]]
    assert nd.dot(matrix[1], nd.ones((1, 1)), transpose_a=True).data.asnumpy().tolist() == [[2]]


def test_constructors_sort_indices_and_add_repeated_elements():
    matrix = nd.sparse.csr_matrix(([1, 2, 3], [2, 0, 2], [0, 3]))
    assert (matrix.indices.asnumpy().tolist(), matrix.data.asnumpy().tolist()) == ([0, 2], [2, 4])
    assert nd.sparse.row_sparse_array(([[1], [2]], [2, 0])).asnumpy().tolist() == [[2], [0], [1]]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda s: s.row_sparse_array(([[1], [2]], [1, 1])), ArgumentError, "Row 1 is listed more than once"),
        (
            lambda s: s.row_sparse_array(([[1]], [4]), (4, 1)),
            ArgumentError,
            "row index 4 is no integer from 0 to 3",
        ),
        (lambda s: s.row_sparse_array(([[1]], [0.5]), (4, 1)), ArgumentError, "row index 0.5"),
        (lambda s: s.row_sparse_array(([[1]], [0]), (4, 2)), ShapeError, r"the data has \(1, 1\)"),
        (lambda s: s.row_sparse_array(([], [])), ArgumentError, "Pass shape"),
        (lambda s: s.csr_matrix(([1], [-1], [0, 1]), (1, 2)), ArgumentError, "column index -1"),
        (lambda s: s.csr_matrix(([1], [0], [0, 2, 1])), ArgumentError, "indptr must rise"),
        (lambda s: s.csr_matrix(([1], [0], [0, 1]), (2, 2)), ShapeError, "2 rows need an indptr"),
        (lambda s: s.csr_matrix(([1, 2], [0], [0, 1])), ShapeError, "for each value"),
        (lambda s: s.csr_matrix([[1]], shape=(2, 2)), ShapeError, "Got shape"),
        (lambda s: s.zeros("csr", (2, 2, 2)), ShapeError, "two axes"),
        (lambda s: s.zeros("csr", (HUGE, HUGE)), ShapeError, "cannot have the shape"),
        (lambda s: s.array([1]), ArgumentError, "Use tostype"),
        (
            lambda s: s.zeros("row_sparse", (2, 2)).retain(nd.array([2])),
            ArgumentError,
            "Row id 2.0 is outside",
        ),
        (lambda s: s.dot(s.zeros("csr", (2, 3)), nd.ones((2, 2))), ShapeError, "cannot multiply"),
        (lambda s: s.zeros("csr", (2, 3))[2], IndexError, "out of bounds"),
        (lambda s: np.from_dlpack(s.zeros("csr", (2, 3))), ArgumentError, "no dense memory"),
    ],
)
def test_bad_input_is_explained(make, error, message):
    with pytest.raises(error, match=message):
        make(nd.sparse)


@each_stype
def test_writes_keep_the_storage_type_and_reach_views_but_not_copies(stype):
    array = nd.array(FIRST).tostype(stype)
    view, copies = array.detach(), [array.copy(), copy.deepcopy(array), pickle.loads(pickle.dumps(array))]
    array.data[:] = 9
    assert_array_equal(view.asnumpy(), FIRST)
    array[:] = np.array(SECOND)
    array *= 2
    array[2, 1] = 7
    expected = np.array(SECOND) * 2
    expected[2, 1] = 7
    assert view.stype == stype
    assert_array_equal(view.asnumpy(), expected)
    array[:] = 0
    assert len(view.data) == 0
    for each in copies:
        assert each.stype == stype
        assert_array_equal(each.asnumpy(), FIRST)


@each_stype
@pytest.mark.parametrize("grad_stype", [None, "default"])
def test_gradients_flow_through_sparse_arrays(stype, grad_stype):
    array = nd.array(FIRST).tostype(stype)
    array.attach_grad(stype=grad_stype)
    with autograd.record():
        result = (array.square() * 3).as_in_context(mx.cpu(1))
    result.backward(nd.ones(result.shape).tostype(stype))
    assert (result.stype, array.grad.stype) == (stype, grad_stype or stype)
    assert_array_equal(array.grad.asnumpy(), 6 * np.array(FIRST))


class Product(nn.HybridBlock):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def hybrid_forward(self, F, matrix, weight):
        return F.sparse.dot(matrix, weight, **self.options)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_product_sends_gradients_to_the_rows_it_read(hybridize, transposed):
    block, matrix = Product(transpose_a=transposed), np.array(SECOND).T if transposed else np.array(SECOND)
    block.hybridize(hybridize)
    weight = nd.zeros((matrix.shape[1], 2))
    weight.attach_grad(stype="row_sparse")
    with autograd.record():
        result = block(nd.sparse.csr_matrix(SECOND), weight)
    head = np.arange(2.0 * len(matrix)).reshape(-1, 2)
    result.backward(nd.array(head))
    assert result.stype == ("row_sparse" if transposed else "default")
    assert weight.grad.indices.asnumpy().tolist() == [0, 1]
    assert_array_equal(weight.grad.asnumpy(), matrix.T @ head)


def test_a_block_is_traced_again_for_another_storage_type():
    block, matrix = Product(), nd.array(FIRST)
    block.hybridize()
    for data in matrix, matrix.tostype("csr"):
        assert_array_equal(block(data, matrix.T).asnumpy(), np.inner(FIRST, FIRST))
    assert "storage type" in block.trace_reasons()[0]


def test_a_graph_casts_storage():
    graph = sym.cast_storage(sym.var("data", stype="row_sparse") * 2, "csr")
    (result,) = graph.eval(data=nd.array(FIRST).tostype("row_sparse"))
    assert (result.stype, graph.attr_dict()["data"]["__storage_type__"]) == ("csr", "1")
    assert_array_equal(result.asnumpy(), 2 * np.array(FIRST))


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_rows_are_read_and_written(stype):
    table = nd.array(FIRST).tostype(stype)
    rows = distinct_rows(nd.array([[1, 0], [1, 1]]), 4)
    assert read_rows(table, rows).data.asnumpy().tolist() == FIRST[:2]
    write_rows(table, read_rows(nd.array(SECOND), rows))
    assert table.asnumpy().tolist() == SECOND[:2] + FIRST[2:]


@each_stype
def test_random_arrays_have_the_density_and_values_asked_for(stype):
    np.random.seed(0)
    array = test_utils.create_sparse_array((400, 5), stype, 2, None, "float64", lambda x: x + 1, 0.25, True)
    assert (array.stype, array.dtype, set(array.data.asnumpy().flat)) == (stype, np.float64, {3})
    assert 0.18 < (array.asnumpy() != 0).mean() < 0.32
    assert len(test_utils.rand_ndarray((4, 5), stype, density=0).data) == 0


def test_random_arrays_follow_given_rows_or_a_power_law():
    array, (data, rows) = test_utils.rand_sparse_ndarray((5, 2), "row_sparse", rsp_indices=[3, 1])
    assert rows.tolist() == [1, 3]
    assert_array_equal(array.asnumpy()[[1, 3]], data)
    _, (indptr, _, _) = test_utils.rand_sparse_ndarray((5, 10), "csr", 0.4, distribution="powerlaw")
    assert np.diff(indptr.asnumpy()).tolist() == [1, 2, 4, 8, 5]
