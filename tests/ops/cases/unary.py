from tests.ops.case import between, case, fixed, normal, positive, values

ANYWHERE = ["_copy", "negative", "abs", "square", "exp", "expm1", "relu", "tanh", "sigmoid", "softsign"]
ANYWHERE += ["degrees", "radians", "sin", "cos", "arctan", "sinh", "cosh", "arcsinh", "erf", "cbrt"]
ABOVE_ZERO = ["reciprocal", "sqrt", "rsqrt", "rcbrt", "log", "log1p", "log2", "log10", "gamma", "gammaln"]
BELOW_ONE = ["tan", "arcsin", "arccos", "arctanh", "erfinv"]
STEPS = ["sign", "floor", "ceil", "trunc", "fix", "round", "rint", "logical_not"]

HALVES = values(-2.5, -1.5, -0.7, -0.5, 0, 0.3, 0.49999997, 0.5, 1.5, 2.5, 8388609)
EXTREMES = fixed(values(-float("inf"), -200, 0, 200, float("inf")))
MIXED = [fixed(normal(2).astype(dtype)) for dtype in ["float16", "float32", "float64"]]

CASES = [
    *(case(name, normal(2, 3)) for name in ANYWHERE),
    *(case(name, positive(2, 3)) for name in ABOVE_ZERO),
    *(case(name, between(-0.9, 0.9, 2, 3)) for name in BELOW_ONE),
    *(case(name, fixed(HALVES)) for name in STEPS),
    *(case(name, EXTREMES) for name in ["exp", "log", "sqrt", "tanh", "sigmoid", "relu"]),
    case("arccosh", between(1.5, 3, 2, 3)),
    case("sign", normal(4)),
    case("abs", values(-1, 0, 1)).not_smooth(),
    case("relu", values(-1, 0, 1)).not_smooth(),
    case("abs", values(-3, 0, 2).astype("int32")),
    case("BlockGrad", normal(2, 3)).not_smooth(),
    case("Cast", normal(2, 3), dtype="float64"),
    case("Cast", normal(2, 3), dtype="float32").not_smooth(),
    case("Cast", normal(2, 3), dtype="float16").not_smooth(),
    case("Cast", fixed(values(-1.7, 0.2, 2.9)), dtype="int32"),
    case("Cast", values(1, 200).astype("uint8"), dtype="float32"),
    case("Cast", normal(2), dtype="complex64").fails("DTypeError", "cannot hold 'complex64'"),
    case("amp_cast", MIXED[2], dtype="float16"),
    case("amp_cast", normal(2, 3), dtype="float16").not_smooth(),
    case("amp_multicast", *MIXED, num_outputs=3),
    case("amp_multicast", *MIXED, num_outputs=3, cast_narrow=True),
    case("amp_multicast", normal(2), num_outputs=2).fails("ArgumentError", "num_outputs=2 inputs, but got 1"),
    case("cast_storage", normal(2, 3), stype="default"),
    case("cast_storage", normal(2, 3), stype="coo").fails("ArgumentError", "one of 'default'"),
]
