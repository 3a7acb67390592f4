import numpy as np

from tests.ops.case import Input, case, fixed, normal, positive, values


def regular(*shape):
    """Square matrices whose triangles, too, are far from singular."""
    return Input(
        f"{normal(*shape).text}+4I", lambda random: random.uniform(-1, 1, shape) + 4 * np.eye(shape[-1])
    )


def definite(*shape):
    """Symmetric and positive definite, with eigenvalues well apart."""

    def draw(random):
        noise = random.uniform(-0.4, 0.4, shape)
        return noise + noise.swapaxes(-1, -2) + np.diag(3.0 * np.arange(1, shape[-1] + 1))

    return Input(f"{normal(*shape).text}spd", draw)


def linalg(name, *inputs, **attributes):
    return case(f"_linalg_{name}", *inputs, **attributes)


SINGULAR = values([1, 2], [2, 4])
SIDES = [
    (
        normal(2, 2, 3) if rightside else normal(2, 3, 2),
        {"transpose": flip, "rightside": rightside, "lower": lower},
    )
    for flip, rightside, lower in [
        (False, False, True),
        (True, False, False),
        (False, True, False),
        (True, True, True),
    ]
]

CASES = [
    linalg("gemm2", normal(2, 3), normal(3, 4)),
    linalg("gemm2", normal(2, 3, 2), normal(2, 4, 3), transpose_a=True, transpose_b=True, alpha=0.5),
    linalg("gemm2", normal(2, 3, 2, 4), normal(4, 3, 2, 2), axis=0),
    linalg("gemm2", normal(2, 3, 4), normal(4, 5)).fails(
        "ShapeError", "multiply shapes (2, 3, 4) and (4, 5)"
    ),
    linalg("gemm2", normal(2, 2), normal(2, 2), axis=1).fails("ArgumentError", "before the last"),
    linalg("gemm", normal(2, 2, 3), normal(2, 4, 3), normal(2, 2, 4), transpose_b=True, alpha=2, beta=-3),
    linalg("gemm", normal(2, 3), normal(3, 2), fixed(values([np.nan, 1], [2, 3])), beta=0),
    linalg("gemm", normal(2, 3), normal(3, 2), normal(1, 2)).fails("ShapeError", "C of shape (2, 2)"),
    linalg("syrk", normal(2, 2, 3)),
    linalg("syrk", normal(2, 3), transpose=True, alpha=2),
    *(linalg(name, regular(2, 3, 3), b, alpha=2, **side) for name in ["trmm", "trsm"] for b, side in SIDES),
    linalg("trsm", regular(3, 3), normal(2, 3)).fails("ShapeError", "to shape (2, 3) from the left"),
    linalg("potri", regular(2, 3, 3)),
    # These two read one triangle, but give a symmetric gradient. test_linalg.py has their finite differences.
    linalg("potrf", definite(2, 3, 3)).not_smooth(),
    linalg("syevd", definite(2, 3, 3)).not_smooth(),
    linalg("potrf", values([4, 9], [2, 5])).not_smooth(),
    linalg("syevd", values([4, 9], [2, 5])).not_smooth(),
    linalg("syevd", fixed(values([2, 1], [1, 2]))),
    linalg("potrf", values([1, 2], [2, 1])).fails("ArgumentError", "not positive definite"),
    linalg("potrf", normal(2, 3)).fails("ShapeError", "square matrix"),
    linalg("potrf", definite(2, 2).astype("float16")).fails("DTypeError", "float32 or float64"),
    linalg("gelqf", normal(2, 2, 4)),
    linalg("gelqf", regular(3, 3).astype("float64")),
    linalg("gelqf", normal(3, 2)).fails("ShapeError", "no more rows than columns"),
    linalg("inverse", regular(2, 3, 3)),
    linalg("inverse", SINGULAR).fails("ArgumentError", "singular matrix"),
    linalg("det", normal(3, 3)),
    linalg("det", normal(2, 1, 2, 2)),
    # The derivative of ad - bc. MXNet gives zeros.
    linalg("det", SINGULAR).expecting(gradients=[[[4, -2], [-2, 1]]]).not_smooth(),
    linalg("slogdet", normal(4, 2, 2)).within(1e-4),
    linalg("slogdet", SINGULAR).not_smooth(),
    linalg("sumlogdiag", positive(3, 3)),
    linalg("sumlogdiag", positive(2, 3, 3)),
    *(linalg("extractdiag", normal(2, 3, 3), offset=offset) for offset in (0, -1)),
    *(linalg("makediag", normal(2, 2), offset=offset) for offset in (0, 2)),
    *(
        linalg(name, data, offset=offset, lower=lower)
        for name, data in [("extracttrian", normal(2, 4, 4)), ("maketrian", normal(2, 6))]
        for offset, lower in [(0, True), (0, False), (1, True), (-1, False)]
    ),
    linalg("maketrian", normal(4)).fails("ShapeError", "to fill a triangle"),
    case("diag", normal(3), k=-1),
    case("diag", normal(2, 4), k=1),
    case("diag", normal(4, 2), k=-1),
    case("diag", normal(2, 3, 4), k=-1, axis1=2, axis2=0),
    case("diag", normal(2, 3), k=5).fails("ArgumentError", "diagonal 5"),
    case("khatri_rao", fixed(normal(2, 3)), fixed(normal(1, 3)), fixed(normal(3, 3))),
    case("khatri_rao", values([1, 2]), values([3, 4], [5, 6])).expecting(
        gradients=[[[8, 10]], [[1, 2], [1, 2]]]
    ),
    case("khatri_rao", normal(2, 3), normal(2, 2)).fails("ShapeError", "equally many columns"),
]
