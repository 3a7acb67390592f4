"""The error function and the gamma function."""

import math

from gluonlike.core.op import Gradients
from gluonlike.core.operand import Operand
from gluonlike.ops.elementwise import Elementwise, Math, Number, unary
from gluonlike.ops.unary import exp

_ERF_SLOPE = 2 / math.sqrt(math.pi)


class Polygamma(Elementwise, name="_polygamma", in_mxnet=False):
    """Derivative number `order + 1` of `gammaln`."""

    saves = ("data",)
    order: int

    def formula(self, m: Math, x: Number) -> Number:
        return m.polygamma(self.order, x)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * Polygamma(self.order + 1)(x)


digamma = Polygamma(0)

erf = unary("erf", "The error function.", lambda m, x: m.erf(x), lambda g, x, y: g * _ERF_SLOPE * exp(-x * x))
erfinv = unary(
    "erfinv",
    "The inverse of `erf`.",
    lambda m, x: m.erfinv(x),
    lambda g, x, y: g * exp(y * y) / _ERF_SLOPE,
    saves="out",
)
gamma = unary(
    "gamma",
    "The gamma function.",
    lambda m, x: m.gamma(x),
    lambda g, x, y: g * y * digamma(x),
    saves="data out",
)
gammaln = unary("gammaln", "`log(|gamma(x)|)`.", lambda m, x: m.gammaln(x), lambda g, x, y: g * digamma(x))
