"""Elementwise operators whose gradient is on purpose not their derivative."""

from gluonlike.core.op import Gradients
from gluonlike.core.operand import Operand
from gluonlike.ops.elementwise import Elementwise, Math, Number, unary
from gluonlike.ops.unary import round_half_away, sign

round_ste = unary(
    "_contrib_round_ste", "`round(x)`, with slope 1.", round_half_away.formula, lambda g, x, y: g, saves=""
)
sign_ste = unary("_contrib_sign_ste", "`sign(x)`, with slope 1.", sign.formula, lambda g, x, y: g, saves="")


class ScaleGradient(Elementwise, name="_contrib_gradientmultiplier"):
    """`data`, with slope `scalar`. A negative one reverses the gradient, as in domain adaptation."""

    scalar: float = 1.0

    def formula(self, m: Math, x: Number) -> Number:
        return x

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * self.scalar
