from tests.ops.case import case, normal

CASES = [
    case("FullyConnected", normal(2, 3, 2), normal(4, 6), normal(4), num_hidden=4),
    case("FullyConnected", normal(2, 3, 2), normal(4, 2), normal(4), num_hidden=4, flatten=False),
    case("FullyConnected", normal(2, 3), normal(4, 3), num_hidden=4, no_bias=True),
    case("FullyConnected", normal(2, 5), normal(4, 3), normal(4), num_hidden=4).fails(
        "ShapeError", "expects 3 features, but got 5"
    ),
    case("FullyConnected", normal(37, 131), normal(67, 131), normal(67), num_hidden=67).large(),
    case("dot", normal(3), normal(3)),
    case("dot", normal(2, 3), normal(3)),
    case("dot", normal(2), normal(2, 3)),
    case("dot", normal(2, 3), normal(3, 4)),
    case("dot", normal(2, 3, 4), normal(4, 2, 3)),
    case("dot", normal(2, 3, 4), normal(2, 5), transpose_a=True),
    case("dot", normal(2, 4), normal(3, 2, 4), transpose_b=True),
    case("dot", normal(3, 2), normal(4, 3), transpose_a=True, transpose_b=True),
    case("dot", normal(2, 3), normal(2, 3)).fails(
        "ShapeError", "dot cannot multiply shapes (2, 3) and (2, 3)"
    ),
    case("batch_dot", normal(2, 3, 4), normal(2, 4, 5)),
    case("batch_dot", normal(2, 4, 3), normal(2, 4, 5), transpose_a=True),
    case("batch_dot", normal(2, 2, 3, 4), normal(2, 2, 1, 4), transpose_b=True),
    case("batch_dot", normal(5, 1, 67), normal(5, 67, 131)).large(),
    case("batch_dot", normal(2, 3, 4), normal(3, 4, 5)).fails("ShapeError", "cannot multiply"),
    case("batch_dot", normal(3, 4), normal(4, 5)).fails("ShapeError", "batches of matrices"),
]
