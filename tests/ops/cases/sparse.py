import numpy as np

from tests.ops.case import case, fixed, indices, normal, state, values

MATRIX = values([0, 2, 0], [1, -1, 0], [0, 0, 0], [0, 3, 0])
ROWS, COLUMNS = fixed(values(0, 2, 2).astype("int64")), fixed(values(1, 0, 3).astype("int64"))

# MXNet has most of these only for sparse arrays. tests/array/sparse compares with it there.
CASES = [
    case("Embedding", indices(4, 2, 5), normal(4, 3), input_dim=4, output_dim=3, sparse_grad=True).expecting(
        outputs=lambda ids, weight: [weight[ids.astype(int)]]
    ),
    case("_contrib_SparseEmbedding", indices(4, 5), normal(4, 3), input_dim=4, output_dim=3).expecting(
        outputs=lambda ids, weight: [weight[ids.astype(int)]]
    ),
    case("_sparse_retain", normal(4, 3), fixed(values(3, 0, 3))).expecting(
        outputs=lambda data, _: [data * np.float32([[1], [0], [0], [1]])]
    ),
    case("_square_sum", normal(4, 3), axis=1).expecting(outputs=lambda data: [(data**2).sum(1)]),
    case("_contrib_getnnz", fixed(MATRIX)).expecting(outputs=lambda _: [np.int64([4])]),
    case("_contrib_getnnz", fixed(MATRIX), axis=0).expecting(outputs=lambda _: [np.int64([1, 3, 0])]),
    case("_contrib_getnnz", normal(3)).fails("ShapeError", "a matrix"),
    case(
        "_sparse_adagrad_update", fixed(values(1, 2)), fixed(values(3, 0)), state(values(16, 4)), lr=0.5
    ).expecting(outputs=[[0.7, 2]]),
    case("_sparse_product", fixed(values(2, 3, 4)), ROWS, COLUMNS, normal(4, 2), height=3).expecting(
        outputs=lambda _, __, ___, dense: [np.float32([[0, 2, 0, 0], [0, 0, 0, 0], [3, 0, 0, 4]]) @ dense]
    ),
]
