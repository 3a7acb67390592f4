"""Activation functions, as layers choose them by name."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from gluonlike.core import effects
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import require_float, same_dtype
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.math import unary
from gluonlike.ops.math.selection import Clip, Select
from gluonlike.ops.math.unary import erf
from gluonlike.ops.primitives import view
from gluonlike.ops.random.sampling import SeededUniform

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class Softplus(Elementwise, name="_softplus", in_mxnet=False):
    """`log(1 + exp(x))`, without overflow."""

    saves = ("data",)

    def formula(self, m: Math, x: Number) -> Number:
        return m.maximum(x, 0) + m.log1p(m.exp(-m.abs(x)))

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * unary.sigmoid(x)


class Leaky(Elementwise, name="_leaky", in_mxnet=False):
    """`x` above zero, and `slope * x` elsewhere."""

    saves = ("data",)
    slope: float

    def formula(self, m: Math, x: Number) -> Number:
        return m.where(x > 0, x, x * m.constant(self.slope))

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return Select()(x > 0, grad, grad * self.slope)


class Elu(Elementwise, name="_elu", in_mxnet=False):
    """`x` above zero, and `alpha * (exp(x) - 1)` elsewhere."""

    saves = ("data", "out")
    alpha: float

    def formula(self, m: Math, x: Number) -> Number:
        return m.where(x > 0, x, m.expm1(x) * m.constant(self.alpha))

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return Select()(x > 0, grad, grad * (out + self.alpha))


class Gelu(Elementwise, name="_gelu", in_mxnet=False):
    """`x` times the normal distribution function of `x`. As a fused composite, it takes one pass each way."""

    saves = ("data",)

    def formula(self, m: Math, x: Number) -> Number:
        return x * 0.5 * (1 + m.erf(x * math.sqrt(0.5)))

    def expand(self, x: Operand) -> Any:
        return x * 0.5 * (1 + erf(x * math.sqrt(0.5)))

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return GeluGradient()(grad, x)


class GeluGradient(Elementwise, name="_gelu_gradient", in_mxnet=False):
    inputs = ("grad", "data")

    def formula(self, m: Math, grad: Number, x: Number) -> Number:
        density = m.exp(x * x * -0.5) * (1 / math.sqrt(math.tau))
        return grad * (0.5 + 0.5 * m.erf(x * math.sqrt(0.5)) + x * density)


_FUNCTIONS = {
    "relu": unary.relu,
    "sigmoid": unary.sigmoid,
    "softrelu": Softplus(),
    "softsign": unary.softsign,
    "tanh": unary.tanh,
}


class Activation(Op, name="Activation"):
    """The function that `act_type` names. "softrelu" is `log(1 + exp(x))`."""

    act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]

    def infer(self, data: ArrayType) -> ArrayType:
        if self.act_type != "relu":
            require_float(data)
        return data

    def expand(self, data: Operand) -> Any:
        return _FUNCTIONS[self.act_type](data)


class LeakyReLU(Op, name="LeakyReLU"):
    """The leaky ReLU and its relatives, which differ below zero.

    - "leaky": `slope * x`.
    - "prelu": `gamma * x`, with one learned slope, or one per entry of axis 1.
    - "rrelu": a slope drawn between the two bounds in training mode, and their mean otherwise.
    - "elu": `slope * (exp(x) - 1)`. "selu" is its self-normalizing multiple.
    - "gelu": `x` times the normal distribution function of `x`, on both sides of zero.
    """

    inputs = ("data", "gamma")
    compiles_alone = True
    act_type: Literal["elu", "gelu", "leaky", "prelu", "rrelu", "selu"] = "leaky"
    slope: float = 0.25
    lower_bound: float = 0.125
    upper_bound: float = 0.334

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.act_type == "prelu" else self.inputs[:1]

    def parameter_shapes(self, data: ArrayType, *gamma: ArrayType | None) -> Mapping[str, Shape]:
        return {"gamma": data.shape[1:2] or (1,)}

    def infer(self, data: ArrayType, *gamma: ArrayType) -> ArrayType:
        require_float(data)
        channels = self.parameter_shapes(data)["gamma"]
        if gamma and gamma[0].shape not in ((1,), channels, data.shape):
            raise ShapeError(f"expects gamma of shape (1,) or {channels}, but got {gamma[0].shape}.")
        return ArrayType(data.shape, same_dtype(data, *gamma))

    def expand(self, data: Operand, *gamma: Operand) -> Any:
        match self.act_type:
            case "leaky":
                return Leaky(self.slope)(data)
            case "elu":
                return Elu(self.slope)(data)
            case "selu":
                return Elu(_SELU_ALPHA)(data) * _SELU_SCALE
            case "gelu":
                return Gelu()(data)
            case "prelu":
                slope = gamma[0]
                if slope.ndim < data.ndim:
                    slope = view(slope, slope.shape + (1,) * (data.ndim - 2))
            case "rrelu" if effects.is_training():
                draw = SeededUniform(data.shape, data.type.dtype, self.lower_bound, self.upper_bound)
                slope = draw(effects.draw_seed(data))
            case _:
                return Leaky((self.lower_bound + self.upper_bound) / 2)(data)
        return Select()(data > 0, data, data * slope)


class HardSigmoid(Op, name="hard_sigmoid"):
    """`alpha * data + beta`, limited to the range from 0 to 1."""

    alpha: float = 0.2
    beta: float = 0.5

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        line = data * self.alpha + self.beta
        clipped = Clip(0.0, 1.0)(line)
        # The slope at both corners is 0.
        return Select()((line > 0) * (line < 1), line, unary.stop_gradient(clipped))


class SmoothL1(Elementwise, name="smooth_l1"):
    """`(scalar * x) ** 2 / 2` where `|x| < 1 / scalar ** 2`, and elsewhere the lines that continue it."""

    saves = ("data",)
    scalar: float = 1.0

    def infer(self, *inputs: ArrayType) -> Any:
        require_float(inputs[0])
        return super().infer(*inputs)

    def formula(self, m: Math, x: Number) -> Number:
        curvature = self.scalar**2
        corner = 1 / curvature if curvature else math.inf
        parabola = x * x * m.constant(curvature / 2)
        return m.where(m.abs(x) > m.constant(corner), m.abs(x) - m.constant(corner / 2), parabola)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * Clip(-1.0, 1.0)(x * self.scalar**2)
