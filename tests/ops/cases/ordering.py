import numpy as np

from tests.ops.case import case, fixed, normal, values

DATA = fixed(normal(2, 3, 4))
TIES = fixed(values([1, 3, 3, 0, 3], [2, 2, 0, 0, 1]))

CASES = [
    *(
        case(name, DATA, **axis)
        for name in ["argmax", "argmin"]
        for axis in [{}, {"axis": 1}, {"axis": -1, "keepdims": True}, {"keepdims": True}]
    ),
    case("argmax", TIES, axis=1),
    case("argmin", TIES.astype("int32"), axis=1),
    case("argmax", DATA, axis=3).fails("ArgumentError", "argmax got axis 3"),
    case("argsort", DATA),
    case("argsort", DATA, axis=0, dtype="int32"),
    case("argsort", DATA, axis=None),
    case("argsort", TIES),
    case("argsort", TIES, is_ascend=False),
    case("sort", DATA, axis=1, is_ascend=False),
    case("sort", DATA, axis=None),
    # MXNet cannot differentiate a sort.
    case("sort", normal(3, 4)).expecting(gradients=lambda x: [np.ones_like(x)]),
    case("topk", DATA),
    case("topk", DATA, k=0, axis=1, dtype="int32"),
    case("topk", DATA, k=3, axis=None),
    case("topk", DATA, k=2, axis=1, ret_typ="mask"),
    case("topk", normal(2, 3, 4), k=2, axis=1, ret_typ="value", is_ascend=True),
    case("topk", normal(3, 4), k=2, ret_typ="both", dtype="int32"),
    case("topk", DATA, k=5).fails("ArgumentError", "k=5 of 4"),
    case("topk", normal(5, 333), k=7, ret_typ="both").large(),
    case("topk", normal(2, 131, 3), k=3, axis=1, ret_typ="value", is_ascend=True).large(),
    case("sort", normal(3, 67, 37), axis=1, is_ascend=False).large(),
    case("argmin", fixed(normal(2, 19, 17, 17)), axis=1).large(),
    case("max", normal(3, 7, 5, 263), axis=(1, 2)).large(),
    case("min", normal(37, 41), axis=1).large(),
    case("_np_cumsum", normal(2, 19, 263), axis=1).large(),
]
