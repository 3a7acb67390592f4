"""The compiler's own operators, and sizes that are large and odd enough to reach every kernel."""

import numpy as np

from tests.ops.case import case, indices, normal

BOTH = [False, True]


def product(rows, columns, depth, flip_a=False, flip_b=False, batch=()):
    a = normal(*batch, *((depth, rows) if flip_a else (rows, depth)))
    b = normal(*batch, *((columns, depth) if flip_b else (depth, columns)))
    subscripts = f"...{'ki' if flip_a else 'ik'},...{'jk' if flip_b else 'kj'}->...ij"
    return case("_matmul", a, b, transpose_a=flip_a, transpose_b=flip_b).expecting(
        outputs=lambda a, b: [np.einsum(subscripts, a, b)]
    )


SMALL = [
    case("_view", normal(2, 3), shape=(2, 2), offset=1).expecting(
        outputs=lambda x: [x.ravel()[1:5].reshape(2, 2)]
    ),
    case("_view", normal(2, 3), shape=(2, 3), offset=1).fails("ShapeError", "cannot take shape (2, 3)"),
    case("_narrow", normal(3, 4), axis=0, start=1, length=2).expecting(outputs=lambda x: [x[1:]]),
    case("_narrow", normal(3, 4), axis=1, start=1, length=2).expecting(outputs=lambda x: [x[:, 1:3]]),
    case("_widen", normal(3, 2), axis=1, start=1, length=5).expecting(
        outputs=lambda x: [np.pad(x, [(0, 0), (1, 2)])]
    ),
    case("_join", normal(2, 3), normal(1, 3), axis=0).expecting(outputs=lambda *parts: [np.vstack(parts)]),
    case("_join", normal(2, 3), normal(2, 1), axis=1).expecting(outputs=lambda *parts: [np.hstack(parts)]),
    case("_join", normal(2, 3), normal(3, 1), axis=1).fails("ShapeError", "cannot join shapes"),
    case("_permute", normal(2, 3, 4), axes=(2, 0, 1)).expecting(outputs=lambda x: [np.moveaxis(x, 2, 0)]),
    case("_broadcast", normal(3, 1), shape=(2, 3, 4)).expecting(outputs=lambda x: [np.tile(x, (2, 1, 4))]),
    case("_broadcast", normal(3, 2), shape=(3, 4)).fails("ShapeError", "cannot broadcast shape (3, 2)"),
    case("_sum_over", normal(2, 3, 4), axes=(0, 2)).expecting(
        outputs=lambda x: [np.einsum("ijk->j", x).reshape(1, 3, 1)]
    ),
    case("_fill", shape=(2, 1), value=1.5).expecting(outputs=[[[1.5], [1.5]]]),
    *(product(2, 3, 4, flip_a, flip_b) for flip_a in BOTH for flip_b in BOTH),
    product(2, 3, 4, batch=(2,)),
]

LARGE = [
    case("_narrow", normal(181, 187), axis=1, start=3, length=181),
    case("_narrow", indices(1 << 30, 181, 187).astype("int32"), axis=1, start=186, length=1),
    case("_widen", normal(181, 187), axis=1, start=3, length=201),
    *(case("_join", normal(181, 187), normal(181, 187), axis=axis) for axis in (0, 1)),
    *(case("_permute", normal(3, 67, 181), axes=axes) for axes in [(0, 2, 1), (1, 0, 2), (2, 1, 0)]),
    case("_broadcast", normal(67, 1), shape=(3, 67, 181)),
    *(case("_sum_over", normal(3, 131, 101), axes=axes) for axes in [(0,), (1,), (2,), (0, 2), (0, 1, 2)]),
    *(product(131, 259, 37, flip_a, flip_b) for flip_a in BOTH for flip_b in BOTH),
    product(7, 19, 1031, batch=(3,)),
    case("broadcast_mul", normal(3, 67, 181), normal(67, 1)),
    case("tanh", normal(181, 187)),
    case("Dropout", normal(181, 187), p=0.3).in_training(),
    case("Embedding", indices(181, 7, 19), normal(181, 187), input_dim=181, output_dim=187),
]

CASES = [*SMALL, *(each.large() for each in LARGE)]
