import math

from tests.ops.case import case, fixed, normal, positive, values

ARITHMETIC = ["add", "sub", "mul", "div", "mod", "power", "maximum", "minimum", "hypot"]
TESTS = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"]
TESTS += ["logical_and", "logical_or", "logical_xor"]
SAME_SHAPE = ["elemwise_add", "elemwise_sub", "elemwise_mul", "elemwise_div", "_mod", "_power"]
SAME_SHAPE += ["_maximum", "_minimum", "_hypot"]
WITH_SCALAR = ["plus", "minus", "rminus", "mul", "div", "rdiv", "mod", "rmod", "power", "rpower"]
WITH_SCALAR += ["maximum", "minimum", "hypot"]

LEFT, RIGHT = values(-1, 0, 0, 1, 2, 2), values(1, 0, 3, 1, 0, -2)
INTEGERS = values(7, -7, 7, -7, 0).astype("int32"), values(2, 2, -2, -2, 3).astype("int32")

CASES = [
    *(case(f"broadcast_{name}", positive(2, 1, 3), positive(4, 1)) for name in ARITHMETIC),
    *(case(name, positive(2, 3), positive(2, 3)) for name in SAME_SHAPE),
    *(case(f"_{name}_scalar", positive(2, 3), scalar=1.3) for name in WITH_SCALAR),
    *(case(f"broadcast_{name}", values([0], [1], [2]), RIGHT).not_smooth() for name in TESTS),
    *(case(f"_{name}", LEFT, RIGHT).not_smooth() for name in TESTS),
    *(case(f"_{name}_scalar", LEFT, scalar=1).not_smooth() for name in TESTS),
    *(case(f"broadcast_{name}", *INTEGERS) for name in ["mul", "div", "mod", "power", "greater"]),
    case("broadcast_add", normal(2, 3).astype("float16"), normal(3).astype("float16")),
    case("broadcast_mul", normal(2, 3).astype("float64"), normal(3).astype("float64")),
    case("_mul_scalar", INTEGERS[0], scalar=0.5),
    case("_equal_scalar", INTEGERS[0], scalar=7.5),
    case("_power_scalar", INTEGERS[0], scalar=2),
    case("_rpower_scalar", INTEGERS[1], scalar=2),
    case("broadcast_mod", fixed(values(5, -5, 5, 5)), fixed(values(3, 3, -3, 0))),
    case("broadcast_maximum", LEFT, RIGHT).not_smooth(),
    case("broadcast_minimum", LEFT, RIGHT).not_smooth(),
    *(case("_power_scalar", positive(4), scalar=scalar) for scalar in [-2, -1, -0.5, 0, 0.5, 1, 2, 3]),
    case("_power_scalar", values(-2, 0, 3), scalar=2),
    # MXNet gives NaN for these gradients at zero.
    case("_power_scalar", values(0, 2), scalar=0).expecting(gradients=[[0, 0]]),
    case("_rpower_scalar", values(0, 2), scalar=0).expecting(gradients=[[0, 0]]).not_smooth(),
    case("broadcast_power", values(0, 0, 0, 2), values(0, 1, 2, 0))
    .expecting(gradients=[[0, 1, 0, 0], [0, 0, 0, math.log(2)]])
    .not_smooth(),
    case("broadcast_power", values(2, 3), values(0, 1)),
    case("_hypot", values(0, 3), values(0, 4)).expecting(gradients=[[0, 0.6], [0, 0.8]]).not_smooth(),
    case("add_n", normal(2, 3)),
    case("add_n", normal(2, 3), normal(2, 3), normal(2, 3)),
    case("add_n", normal(2, 3), normal(3)).fails("ShapeError", "add_n expects equal shapes"),
    case("broadcast_add", normal(2, 3), normal(2)).fails("ShapeError", "shapes (2, 3) and (2,)"),
    case("elemwise_add", normal(2, 3), normal(3)).fails("ShapeError", "Use a broadcast_ operator"),
    case("_power", normal(2, 3), normal(3)).fails("ShapeError", "Use a broadcast_ operator"),
    case("broadcast_mul", normal(5), INTEGERS[0]).fails("DTypeError", "float32 and int32"),
]
