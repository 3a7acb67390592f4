from tests.ops.case import case, fixed, normal, values

MATRIX = values([0, 1, 2], [3, 4, 5])

CASES = [
    case("argmax_channel", fixed(normal(2, 3, 2))),
    case("argmax_channel", fixed(normal(3))).fails("ArgumentError", "axis 1"),
    case("batch_take", fixed(normal(3, 3)), values(2, -1, 1).astype("int32")),
    case("batch_take", MATRIX, values(2, 0).astype("int32")).expecting(gradients=[[[0, 0, 1], [1, 0, 0]]]),
    case("batch_take", MATRIX, values(0).astype("int32")).fails("ShapeError", "one index per row"),
    case("fill_element_0index", MATRIX, values(9, 8), fixed(values(0, 2))).expecting(
        gradients=[[[0, 1, 1], [1, 1, 0]], [1, 1]]
    ),
    case("fill_element_0index", MATRIX, values(9, 8), fixed(values(0, 3))).fails("ArgumentError", "Index 3"),
    case("_ravel_multi_index", fixed(values([1, 2], [3, 0], [0, 1])), shape=(3, 4, 2)),
    case("_ravel_multi_index", values([7, 2], [3, 1]).astype("int32"), shape=(-1, 4)),
    case("_ravel_multi_index", fixed(MATRIX), shape=(2, 2, 2)).fails("ShapeError", "shape (3, count)"),
    case("_ravel_multi_index", fixed(values([0], [4])), shape=(3, 4)).fails(
        "ArgumentError", "coordinate 4 is"
    ),
    case("_ravel_multi_index", fixed(values([4096], [1])), shape=(-1, 4096)).fails(
        "ArgumentError", "float32, which is too narrow for the result 16777217"
    ),
    case("_unravel_index", fixed(values(12)), shape=(3, 4)).fails("ArgumentError", "position 12 is outside"),
    case("_unravel_index", fixed(values(5, 23, 0)), shape=(3, 4, 2)),
    case("_unravel_index", values(5, 13).astype("int64"), shape=(-1, 4)),
    case("_unravel_index", fixed(values([5, 2])), shape=(3, 4)).expecting(outputs=[[[[1, 0]], [[1, 2]]]]),
    case("_unravel_index", fixed(values(1))).fails("ArgumentError", "expects a shape"),
    case("_split_v2", normal(2, 4), indices=(0, 1, 3)),
    case("_split_v2", normal(2, 3), indices=(0, 1), axis=0, squeeze_axis=True),
    case("_split_v2", normal(2, 4), indices=(), axis=-1, sections=2),
    case("_split_v2", normal(2, 4), indices=(0, 3, 1)).fails("ShapeError", "ascending indices"),
    case("_split_v2", normal(2, 3), indices=(), sections=2).fails("ShapeError", "2 equal pieces"),
]
