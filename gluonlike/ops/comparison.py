"""Comparisons and logic. Results are 0 or 1 in the element type of the operands."""

from collections.abc import Callable

from gluonlike.ops.arithmetic import Binary, binary
from gluonlike.ops.elementwise import Number, unary


def _test(name: str, condition: str, holds: Callable[[Number, Number], Number]) -> Binary:
    title = name.title()
    return binary(
        f"1 where {condition}, and 0 elsewhere.",
        lambda m, x, y: holds(x, y),
        broadcast=f"broadcast_{name}",
        same_shape=f"_{name} _{title}",
        scalar=f"_{name}_scalar _{title.replace('_', '')}Scalar",
    )


equal = _test("equal", "`lhs == rhs`", lambda x, y: x == y)
not_equal = _test("not_equal", "`lhs != rhs`", lambda x, y: x != y)
greater = _test("greater", "`lhs > rhs`", lambda x, y: x > y)
greater_equal = _test("greater_equal", "`lhs >= rhs`", lambda x, y: x >= y)
lesser = _test("lesser", "`lhs < rhs`", lambda x, y: x < y)
lesser_equal = _test("lesser_equal", "`lhs <= rhs`", lambda x, y: x <= y)
logical_and = _test("logical_and", "both operands are nonzero", lambda x, y: (x != 0) & (y != 0))
logical_or = _test("logical_or", "either operand is nonzero", lambda x, y: (x != 0) | (y != 0))
logical_xor = _test("logical_xor", "exactly one operand is nonzero", lambda x, y: (x != 0) ^ (y != 0))
logical_not = unary("logical_not", "1 where `x` is zero, and 0 elsewhere.", lambda m, x: x == 0)
