"""Masked multiplication: a weight of zero drops its element, even if that is NaN or infinite."""

from typing import Any

from gluonlike.core.op import Gradients
from gluonlike.core.operand import Operand, operator_named
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.math.selection import Keep, Where


class Weigh(Elementwise, name="_weigh", in_mxnet=False):
    """`data * weight`, and 0 wherever `weight` is."""

    inputs = saves = ("data", "weight")

    def formula(self, m: Math, data: Number, weight: Number) -> Number:
        return m.where(weight == 0, 0, data * weight)

    def backward(self, grad: Operand, out: Operand, data: Operand, weight: Operand) -> Gradients:
        return lambda: self(grad, weight), lambda: self(data, grad)

    def for_export(self, data: Operand, weight: Operand) -> Any:
        return FiniteIfUnweighted()(data, weight) * weight


class FiniteIfUnweighted(Elementwise, name="_finite_if_unweighted", in_mxnet=False):
    """`data`, with 0 for each NaN or infinity whose `weight` is zero.

    Finite values stay, because the gradient of a weight needs them.
    """

    inputs = saves = ("data", "weight")

    def formula(self, m: Math, data: Number, weight: Number) -> Number:
        return m.where((weight != 0) | (data - data == 0), data, 0)

    def backward(self, grad: Operand, out: Operand, data: Operand, weight: Operand) -> Gradients:
        return lambda: Keep()(_stays(data, weight), grad), None

    def for_export(self, data: Operand, weight: Operand) -> Any:
        zeros_like = operator_named("zeros_like")
        spread = data + zeros_like(weight)
        return Where()(_stays(data, weight), spread, zeros_like(spread))


def _stays(data: Operand, weight: Operand) -> Any:
    return (weight != 0) + (data - data == 0)


weigh = Weigh()
