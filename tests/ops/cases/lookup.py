from tests.ops.case import case, fixed, indices, normal, values

OUTSIDE = fixed(values([-1, 1.7], [5, -4]))

CASES = [
    case("Embedding", indices(4, 2, 5), normal(4, 3), input_dim=4, output_dim=3),
    case("Embedding", indices(4, 5).astype("int32"), normal(4, 3), input_dim=4, output_dim=3),
    case("Embedding", indices(4, 5), normal(5, 3), input_dim=4, output_dim=3).fails(
        "ShapeError", "weight of shape (4, 3)"
    ),
    case("Embedding", fixed(values(-1, 3)), normal(4, 3), input_dim=4, output_dim=3),
    case("Embedding", fixed(values(4)), normal(4, 3), input_dim=4, output_dim=3).fails(
        "ArgumentError", "Embedding id 4 is outside"
    ),
    case("Embedding", indices(101, 35, 7), normal(101, 67), input_dim=101, output_dim=67).large(),
    case("take", normal(3, 2), OUTSIDE, mode="clip"),
    case("take", normal(3, 2), fixed(values(-1, 2.9))),
    case("take", normal(3, 2), OUTSIDE).fails("ArgumentError", "Index 5 is outside an axis of size 3"),
    case("take", normal(2, 3, 2), OUTSIDE, axis=1, mode="wrap"),
    case("take", normal(2, 3, 4), indices(4, 5).astype("int64"), axis=-1),
    case("take", normal(3, 2), indices(3, 4), mode="raise"),
    case("take", normal(3, 2), OUTSIDE, mode="raise").fails(
        "ArgumentError", "Index 5 is outside an axis of size 3"
    ),
    case("pick", normal(3, 4), indices(4, 3)),
    case("pick", normal(2, 3, 4), indices(3, 2, 4), axis=1, keepdims=True),
    case("pick", normal(3, 4), indices(4, 3, 1)),
    case("pick", normal(4), indices(4, 1)),
    case("pick", normal(2, 4), fixed(values(-1, 2.9))),
    case("pick", normal(2, 2, 3), OUTSIDE, mode="wrap"),
    case("pick", normal(2, 2, 3), OUTSIDE, mode="clip"),
    case("pick", normal(3, 4), indices(4, 4)).fails("ShapeError", "index of shape (3,)"),
    case("one_hot", OUTSIDE, depth=3),
    case("one_hot", indices(3, 4).astype("int32"), depth=3, on_value=5, off_value=-1, dtype="int32"),
    case("gather_nd", normal(3, 4), fixed(values([0, 2, 2], [1, 3, 3]))),
    case("gather_nd", normal(3, 4, 2), indices(3, 2, 2, 3)),
    case("gather_nd", fixed(normal(3, 4)), fixed(values([-1, 0], [1, -2]))),
    case("gather_nd", normal(3, 4), fixed(values([0], [4]))).fails("ArgumentError", "Index 4 is outside"),
    case("gather_nd", normal(3, 4), indices(3, 3, 2)).fails("ShapeError", "1 to 2 coordinates"),
    case("scatter_nd", normal(3), fixed(values([0, 2, 1], [1, 3, 3])), shape=(3, 4)),
    case("scatter_nd", normal(2, 3), fixed(values([3, 0])), shape=(4, 3)),
    # MXNet also gives a gradient to the value that is overwritten.
    case("scatter_nd", values(1, 2), fixed(values([0, 0])), shape=(2,)).expecting(gradients=[[0, 1]]),
    case("scatter_nd", normal(3), fixed(values([0, 1])), shape=(2,)).fails(
        "ShapeError", "data of shape (2,)"
    ),
    case("pick", normal(37, 41), indices(41, 37)).large(),
    case("pick", normal(3, 19, 13, 11), indices(19, 3, 13, 11), axis=1).large(),
    case("one_hot", indices(45, 13, 3), depth=41, on_value=0.9, off_value=0.01).large(),
]
