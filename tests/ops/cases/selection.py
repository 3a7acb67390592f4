from tests.ops.case import case, fixed, indices, normal, values

NAN = float("nan")

CASES = [
    case("clip", normal(3, 4), a_min=-0.5, a_max=0.7),
    case("clip", values(-1, 0, 0.5, 1, 2), a_min=0, a_max=1).not_smooth(),
    case("clip", values(-5, 1, 9).astype("int32"), a_min=0, a_max=3),
    case("clip", values(-1, 2**60 + 1).astype("int64"), a_min=0, a_max=float("inf")).expecting(
        outputs=[[0, 2**60 + 1]]
    ),
    case("clip", normal(2), a_min=1, a_max=0).fails("ArgumentError", "a_min <= a_max"),
    case("where", indices(2, 3, 4), normal(3, 4), normal(3, 4)),
    case("where", fixed(values(2, 0, -1)), normal(3, 3), normal(3, 3)),
    case("where", values(256, 0).astype("int32"), normal(2), normal(2)),
    case("where", fixed(values(0.5, 0)), values(1, 2).astype("int32"), values(3, 4).astype("int32")),
    case("where", fixed(values(1, 0)), values(1, NAN), values(NAN, 2)).not_smooth(),
    case("where", indices(2, 3), normal(2, 3), normal(2, 3)).fails("ShapeError", "(2, 3) or (2,)"),
    case("where", indices(2, 2), normal(2, 3), normal(2, 1)).fails("ShapeError", "y of shape (2, 3)"),
]
