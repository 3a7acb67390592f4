from tests.ops.case import case, normal, state, values

INPUTS = normal(2, 3), normal(3), state(values(5))

CASES = [
    case("Custom", *INPUTS, op_type="softplus").not_smooth(),
    case("Custom", *INPUTS, op_type="softplus", gain=2.5).in_training().not_smooth(),
    case("Custom", *INPUTS, op_type="absent").fails("ArgumentError", "No custom operator is called 'absent'"),
    case("Custom", *INPUTS).fails("ArgumentError", "needs op_type"),
    case("Custom", *INPUTS[:2], op_type="softplus").fails("ArgumentError", "needs the input calls"),
    case("Custom", *INPUTS, normal(1), op_type="softplus").fails("ArgumentError", "(data, weight, calls)"),
    case("Custom", normal(2, 4), *INPUTS[1:], op_type="softplus").fails("ShapeError", "weight of shape (4,)"),
    case("Custom", INPUTS[0].astype("float64"), *INPUTS[1:], op_type="softplus").fails(
        "DTypeError", "calls in float64"
    ),
]
