"""Comparisons that give booleans, and the elementwise functions that only NumPy mode has."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named, scalar_operator
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import BOOL, INT32, Array, ArrayType
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import broadcast_shapes, same_dtype
from gluonlike.ops.elementwise import Elementwise, Math, Number, define
from gluonlike.ops.math import unary
from gluonlike.ops.math.binary import Binary, hypot
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.selection import Select


class Comparison(Op):
    """Whether a relation holds between the elements of two arrays, which are broadcast together."""

    inputs: ClassVar[tuple[str, ...]] = ("lhs", "rhs")
    relation = "equal"
    """Its name among the operators of `nd`."""
    holds = staticmethod(operator.eq)

    def infer(self, *inputs: ArrayType) -> ArrayType:
        return ArrayType(broadcast_shapes(*(type.shape for type in inputs)), BOOL)

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return self.holds(*arrays)

    def as_numbers(self) -> Op:
        """The operator that gives 0 or 1 in its operands' type instead, and so can be fused."""
        return operator_named(f"broadcast_{self.relation}")


class ScalarComparison(Comparison):
    """Whether a relation holds between each element and `scalar`."""

    inputs = ("data",)
    scalar: float

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return self.holds(arrays[0], self.scalar)

    def as_numbers(self) -> Op:
        return scalar_operator(f"_{self.relation}_scalar", self.scalar)


def _comparison(name: str, holds: Callable[[Any, Any], Any]) -> None:
    members = dict[str, Any](relation=name.replace("less", "lesser"), holds=staticmethod(holds))
    define(Comparison, f"_npi_{name}", (), **members)
    define(ScalarComparison, f"_npi_{name}_scalar", (), **members)


_comparison("equal", operator.eq)
_comparison("not_equal", operator.ne)
_comparison("greater", operator.gt)
_comparison("greater_equal", operator.ge)
_comparison("less", operator.lt)
_comparison("less_equal", operator.le)


class ConstraintCheck(Op, name="_npx_constraint_check"):
    """True, or an error with `msg` if an element is false. A graph keeps it only if its result is used."""

    inputs = ("input",)
    msg: str = "Constraint violated."

    def infer(self, condition: ArrayType) -> ArrayType:
        return ArrayType((), BOOL)

    def forward(self, xp: Any, condition: Array) -> Array:
        DeferredCheck(ArgumentError, self.msg).unless(holds := condition.all())
        return holds


class Where(Op, name="_npi_where"):
    """`x` where `condition` is nonzero, and `y` elsewhere. All three are broadcast together."""

    inputs = ("condition", "x", "y")

    def expand(self, condition: Operand, x: Operand, y: Operand) -> Any:
        dtype = same_dtype(x.type, y.type)
        return Select()(
            condition if condition.type.dtype == dtype else cast(cast(condition, BOOL), dtype), x, y
        )


class Arctan2(Binary, name="_npi_arctan2"):
    """The angle of the point whose y is `lhs` and whose x is `rhs`."""

    saves = ("lhs", "rhs")

    def formula(self, m: Math, y: Number, x: Number) -> Number:
        return m.arctan2(y, x)

    def backward(self, grad: Operand, out: Operand, y: Operand, x: Operand) -> Gradients:
        radius = hypot(y, x)
        radius = radius + (radius == 0)
        return lambda: grad * (x / radius) / radius, lambda: -grad * (y / radius) / radius


class CopySign(Binary, name="_npi_copysign"):
    """The magnitude of `lhs` with the sign of `rhs`."""

    saves = ("lhs", "out")

    def formula(self, m: Math, x: Number, y: Number) -> Number:
        return m.copysign(x, y)

    def backward(self, grad: Operand, out: Operand, x: Operand, y: Operand) -> Gradients:
        return lambda: grad * unary.sign(x) * unary.sign(out), None


def _stepwise(name: str, function: str, base: type[Elementwise] = Binary, in_mxnet: bool = True) -> Any:
    """NumPy's `function`, which is constant between its steps and so has no gradient."""
    return define(base, name, (), in_mxnet, formula=lambda self, m, *x: getattr(m, function)(*x))()


bitwise_and = _stepwise("_npi_bitwise_and", "bitwise_and")
bitwise_or = _stepwise("_npi_bitwise_or", "bitwise_or")
bitwise_xor = _stepwise("_npi_bitwise_xor", "bitwise_xor")
bitwise_not = _stepwise("_npi_bitwise_not", "invert", Elementwise)
lcm = _stepwise("_npi_lcm", "lcm")
gcd = _stepwise("_gcd", "gcd", in_mxnet=False)
left_shift = _stepwise("_left_shift", "left_shift", in_mxnet=False)
right_shift = _stepwise("_right_shift", "right_shift", in_mxnet=False)
floor_divide = _stepwise("_floor_divide", "floor_divide", in_mxnet=False)
next_after = _stepwise("_next_after", "nextafter", in_mxnet=False)


class RoundHalfEven(Elementwise, name="_round_half_even", in_mxnet=False):
    """The nearest integer. Halves go to the even one."""

    def formula(self, m: Math, x: Number) -> Number:
        return m.rint(x)

    def for_export(self, x: Operand) -> Any:
        nearest = unary.round_half_away(x)
        return nearest - unary.sign(x) * (abs(nearest - x) == 0.5) * (nearest % 2 == 1)


class BinaryExponent(Op, name="_binary_exponent", in_mxnet=False):
    """The `e` for which `|x| / 2 ** e` lies in [0.5, 1). It is 0 for zero, infinity and NaN."""

    def infer(self, data: ArrayType) -> ArrayType:
        return ArrayType(data.shape, INT32)

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.frexp(data)[1]


class Bessel(Elementwise, name="_bessel", in_mxnet=False):
    """The modified Bessel function of the first kind, of `order` 0 or 1."""

    saves = ("data", "out")
    order: int

    def formula(self, m: Math, x: Number) -> Number:
        return m.i1(x) if self.order else m.i0(x)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        other = Bessel(1 - self.order)(x)
        return grad * (other - (out + (x == 0) * 0.5) / (x + (x == 0)) if self.order else other)
