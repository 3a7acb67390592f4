from tests.ops.case import case, normal, values

AXES = [
    {},
    {"axis": 1},
    {"axis": (-1, 0), "keepdims": True},
    {"axis": 0, "exclude": True},
    {"axis": ()},
]
TIES = values([1, 3, 3, 0], [2, 2, 0, 0])

CASES = [
    *(case(name, normal(2, 3, 5), **axes) for name in ["sum", "mean", "prod", "max", "min"] for axes in AXES),
    case("sum", normal(4), axis=0, exclude=True),
    case("sum", normal(2, 3), keepdims=True),
    case("sum", values(200, 100).astype("uint8")),
    case("mean", values(-1, -2, -4).astype("int32")),
    # In MXNet the sum overflows first.
    case("mean", values(60000, 60000).astype("float16")).expecting(outputs=[[60000]], gradients=[[0.5, 0.5]]),
    case("max", TIES, axis=1).not_smooth(),
    case("min", TIES, axis=1).not_smooth(),
    # MXNet gives NaN for these gradients at zero.
    case("prod", values(2, 0, 3)).expecting(gradients=[[0, 6, 0]]),
    case("prod", values(0, 0, 3)).expecting(gradients=[[0, 0, 0]]),
    case("norm", values([0, 0], [3, 4]), axis=1).expecting(gradients=[[[0, 0], [0.6, 0.8]]]).not_smooth(),
    case("norm", normal(2, 3)),
    case("norm", normal(2, 3, 4), axis=(0, 2), keepdims=True),
    case("norm", normal(2, 3), ord=1, axis=1),
    # MXNet fails on this out_dtype.
    case("norm", values(3, 4), out_dtype="float64").expecting(outputs=[[5]], gradients=[[0.6, 0.8]]),
    case("norm", normal(2), ord=3).fails("ArgumentError", "ord to be 1 or 2"),
    case("sum", normal(2, 3), axis=2).fails("ArgumentError", "sum got axis 2"),
    case("sum", normal(2, 3), axis=(1, -1)).fails("ArgumentError", "distinct axes"),
    case("max", normal(2, 0), axis=1).fails("ShapeError", "empty axis"),
    # MXNet's arrays cannot be empty.
    case("sum", normal(2, 0), axis=1).expecting(outputs=[[0, 0]]),
    case("prod", normal(2, 0), axis=1).expecting(outputs=[[1, 1]]),
    case("norm", normal(5, 8195), axis=1).large(),
    case("mean", normal(259, 131), axis=0).large(),
    case("mean", normal(259, 131), axis=1).large(),
]
