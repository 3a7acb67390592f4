import numpy as np

from tests.ops.case import case, fixed, normal, values

HOLES = values([np.nan, 2, 3], [-1, 0.5, np.nan])
COUNTED = fixed(values([0, 1, 2.5, 4], [np.nan, -1, 3, 9]))

CASES = [
    case("moments", normal(2, 3, 2), axes=(0, 2)),
    case("moments", normal(2, 3), axes=(1,), keepdims=True),
    case("moments", normal(2, 3)).expecting(outputs=lambda x: [[x.mean()], [x.var()]]),
    case("moments", fixed(values(-300, 0, 0, 0, 0, 300).astype("float16"))).expecting(outputs=[[0], [30000]]),
    case("nansum", normal(2, 3), axis=1),
    case("nanprod", normal(2, 3), axis=1, exclude=True, keepdims=True),
    case("nansum", HOLES, axis=0).not_smooth(),
    case("nanprod", HOLES, axis=1).not_smooth(),
    case("cumsum", normal(2, 3)),
    case("cumsum", normal(2, 3, 2), axis=1),
    case("cumsum", normal(2, 3), axis=-1).expecting(outputs=lambda x: [x.cumsum(-1)]),
    case("cumsum", fixed(values(0.6, 1.2, 1.8)), dtype="int32"),
    case("cumsum", values(1, 0, 1).astype("bool")),
    case("_histogram", COUNTED, bin_cnt=2, range=(1, 4)),
    case("_histogram", fixed(normal(40)), bin_cnt=7, range=(-1.5, 2)),
    case("_histogram", fixed(values(2, 1)), bin_cnt=2, range=(2, 2)),
    case("_histogram", values(0, 1, 2, 3, 4, 5).astype("int32"), bin_cnt=2, range=(0, 5)),
    case("_histogram", COUNTED, fixed(values(0, 0.5, 3, 4))),
    case("_histogram", COUNTED, fixed(values(0, 3, 2))).fails("ArgumentError", "ascending order"),
    case("_histogram", COUNTED, bin_cnt=2, range=(1, 0)).fails("ArgumentError", "finite (low, high)"),
    case("_histogram", COUNTED, bin_cnt=0, range=(0, 1)).fails("ArgumentError", "at least one bin"),
    case("all_finite", fixed(normal(2, 3).astype("float16"))),
    case("all_finite", fixed(HOLES)),
    case("all_finite", fixed(values(1, -np.inf))),
    case("all_finite", COUNTED, init_output=False).fails("ArgumentError", "needs an NDArray as out"),
]
