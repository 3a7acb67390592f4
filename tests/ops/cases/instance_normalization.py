from tests.ops.case import case, fixed, normal, values


def with_vectors(op, data, size, **attributes):
    vector = normal(size) if data.dtype == "float32" else normal(size).astype(data.dtype)
    return case(op, data, vector, vector, **attributes)


CASES = [
    with_vectors("InstanceNorm", normal(2, 3, 4), 3),
    with_vectors("InstanceNorm", normal(2, 2, 3, 4), 2, eps=0.1),
    with_vectors("InstanceNorm", normal(3, 19, 13, 11), 19).large(),
    with_vectors("InstanceNorm", normal(2, 3), 3).fails(
        "ShapeError", "at least 3 axes, but got shape (2, 3)"
    ),
    with_vectors("InstanceNorm", normal(2, 3, 4), 4).fails("ShapeError", "gamma of shape (3,)"),
    with_vectors("GroupNorm", normal(2, 3, 4), 1),
    with_vectors("GroupNorm", normal(2, 6, 2, 3), 2, num_groups=2, eps=0.1),
    with_vectors("GroupNorm", normal(2, 4, 3).astype("float64"), 2, num_groups=2).within(1e-9),
    with_vectors("GroupNorm", normal(2, 4, 3).astype("float16"), 2, num_groups=2).within(1e-2),
    case(
        "GroupNorm", *map(fixed, [normal(3, 4, 3), normal(2), normal(2)]), num_groups=2, output_mean_var=True
    ),
    with_vectors("GroupNorm", normal(3, 35, 13, 11), 5, num_groups=5).large(),
    with_vectors("GroupNorm", normal(2, 3, 4), 2, num_groups=2).fails(
        "ShapeError", "(2, 3, 4) into 2 groups"
    ),
    case("L2Normalization", normal(2, 5)),
    *(
        case("L2Normalization", normal(2, 3, 2, 2), mode=mode, eps=0.5)
        for mode in ("instance", "channel", "spatial")
    ),
    case("L2Normalization", normal(3, 37, 13, 11), mode="channel").large(),
    case("L2Normalization", values([3e3, 4e3]).astype("float16")).expecting(outputs=[[[0.6, 0.8]]]),
    case("L2Normalization", normal(2, 3), mode="spatial").fails("ShapeError", "at least 3 axes"),
    case("LRN", normal(2, 4, 2, 3), nsize=3),
    case("LRN", normal(1, 6, 2, 2), nsize=5, alpha=2, beta=0.6, knorm=1),
    case("LRN", normal(2, 37, 13, 11), nsize=5, alpha=1).large(),
    case("LRN", normal(1, 4, 2, 2), nsize=2).fails(
        "ArgumentError", "nsize to be odd and positive, but got 2"
    ),
]
