from tests.ops.case import case, fixed, normal, values

NAN, INFINITY = float("nan"), float("inf")
DATA = fixed(normal(2, 3, 2))


def closeness(a, b, answer, **options):
    """MXNet's result has no axes, which `nd` arrays cannot otherwise have."""
    inputs = fixed(values(*a)), fixed(values(*b))
    return case("_contrib_allclose", *inputs, **options).expecting(outputs=[[answer]])


CASES = [
    case("_contrib_arange_like", DATA),
    case("_contrib_arange_like", DATA, start=1, step=0.5, repeat=2),
    case("_contrib_arange_like", DATA.astype("int32"), start=4, step=-1.5, axis=-2),
    case("_contrib_arange_like", DATA, repeat=0).fails("ArgumentError", "at least 1"),
    case("_contrib_index_array", DATA),
    case("_contrib_index_array", DATA, axes=(1, -3)),
    case("_contrib_boolean_mask", normal(4, 2), fixed(values(1, 0, 0, 2))),
    case("_contrib_index_copy", normal(4, 2), fixed(values(3, 0)), normal(2, 2)),
    case("_contrib_index_copy", values(1, 2), fixed(values(1, 1)), values(3, 4)).expecting(
        outputs=[[1, 4]], gradients=[[1, 0], [0, 1]]
    ),
    case("_contrib_index_copy", normal(2), fixed(values(2)), normal(1)).fails("ArgumentError", "Index 2"),
    case("_contrib_index_copy", normal(4, 2), fixed(values(1)), normal(2, 2)).fails("ShapeError", "(1, 2)"),
    closeness([1, NAN, INFINITY], [1.000005, NAN, INFINITY], 1),
    closeness([NAN], [NAN], 0, equal_nan=False),
    closeness([1], [INFINITY], 0),
    closeness([1], [2], 1, rtol=0.5),
    closeness([2], [1], 0, rtol=0.5),
    case("_contrib_quadratic", normal(2, 3), a=2, b=-1, c=3),
    case("_contrib_round_ste", values(1.5, -2.5, 0.2)).not_smooth(),
    case("_contrib_sign_ste", values(1.5, -2.5, 0)).not_smooth(),
    case("_contrib_gradientmultiplier", normal(2, 3), scalar=-2).not_smooth(),
    case("_contrib_div_sqrt_dim", normal(2, 3)),
    case("_contrib_interleaved_matmul_selfatt_qk", normal(3, 2, 12), heads=2),
    case("_contrib_interleaved_matmul_selfatt_valatt", normal(3, 2, 12), normal(4, 3, 3), heads=2),
    case("_contrib_interleaved_matmul_encdec_qk", normal(3, 2, 4), normal(5, 2, 8), heads=2),
    case("_contrib_interleaved_matmul_encdec_valatt", normal(5, 2, 8), normal(4, 3, 5), heads=2),
    case("_contrib_interleaved_matmul_selfatt_qk", normal(3, 2, 8), heads=2).fails("ShapeError", "6 * width"),
    case("_contrib_interleaved_matmul_selfatt_valatt", normal(3, 2, 12), normal(2, 3, 3), heads=2).fails(
        "ShapeError", "attention of shape (4, 3, 3)"
    ),
]
