"""Optimizer steps and gradient norms.

A step is an elementwise formula over a weight, its gradient, its state and a few numbers. The numbers
are inputs rather than attributes because they change with every step. `compiler.in_place` runs one over
all parameters of a model, fused, and writes the results back.
"""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT32, FLOAT64, Array, ArrayType
from gluonlike.errors import ArgumentError
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.primitives import Join


class Update(Elementwise):
    """Arrays come first among the inputs, then numbers. Each output is named for the input it replaces."""


class Rescale(Update, name="_rescale_step", in_mxnet=False):
    inputs = ("data", "factor")

    def output_names(self) -> tuple[str, ...]:
        return ("data",)

    def formula(self, m: Math, data: Number, factor: Number) -> Number:
        return data * factor


def bounded(m: Math, value: Number, limit: float | None) -> Number:
    return value if limit is None else m.minimum(m.maximum(value, -limit), limit)


class GradientStep(Update):
    """Takes a weight, its gradient, its state, and numbers from `lr` on. Replaces the weight and state."""

    clip_gradient: float | None = None

    def output_names(self) -> tuple[str, ...]:
        return "weight", *self.inputs[2 : self.inputs.index("lr")]

    def clipped(self, m: Math, grad: Number) -> Number:
        return bounded(m, grad, self.clip_gradient)


class SGDStep(GradientStep, name="_sgd_step", in_mxnet=False):
    inputs = ("weight", "grad", "lr", "wd", "rescale_grad")

    def formula(
        self, m: Math, weight: Number, grad: Number, lr: Number, wd: Number, rescale: Number
    ) -> Number:
        return weight - lr * (self.clipped(m, grad * rescale) + wd * weight)


class MomentumStep(GradientStep, name="_momentum_step", in_mxnet=False):
    inputs = ("weight", "grad", "velocity", "lr", "wd", "rescale_grad", "momentum")

    def formula(self, m: Math, weight: Number, grad: Number, velocity: Number, *numbers: Number) -> Any:
        lr, wd, rescale, momentum = numbers
        velocity = momentum * velocity - lr * (self.clipped(m, grad * rescale) + wd * weight)
        return weight + velocity, velocity


class NesterovStep(GradientStep, name="_nesterov_step", in_mxnet=False):
    """As in MXNet, the velocity decays the new weight rather than the old."""

    inputs = MomentumStep.inputs

    def formula(self, m: Math, weight: Number, grad: Number, velocity: Number, *numbers: Number) -> Any:
        lr, wd, rescale, momentum = numbers
        grad = self.clipped(m, grad * rescale)
        weight = weight + momentum * momentum * velocity - (1 + momentum) * lr * (grad + wd * weight)
        return weight, momentum * velocity - lr * (grad + wd * weight)


class SignStep(GradientStep, name="_sign_step", in_mxnet=False):
    inputs = SGDStep.inputs

    def formula(self, m: Math, weight: Number, grad: Number, *numbers: Number) -> Number:
        lr, wd, _ = numbers
        return (1 - lr * wd) * weight - lr * m.sign(grad)


class SignumStep(GradientStep, name="_signum_step", in_mxnet=False):
    inputs = (*MomentumStep.inputs, "wd_lh")

    def formula(self, m: Math, weight: Number, grad: Number, velocity: Number, *numbers: Number) -> Any:
        lr, wd, rescale, momentum, decoupled_wd = numbers
        velocity = momentum * velocity - (1 - momentum) * (self.clipped(m, grad * rescale) + wd * weight)
        return (1 - lr * decoupled_wd) * weight + lr * m.sign(velocity), velocity


class DelayedStep(GradientStep, name="_delayed_step", in_mxnet=False):
    inputs = ("weight", "grad", "velocity", "previous", "lr", "wd", "rescale_grad", "momentum", "lamda")

    def formula(
        self, m: Math, weight: Number, grad: Number, velocity: Number, previous: Number, *numbers: Number
    ) -> Any:
        lr, wd, rescale, momentum, strength = numbers
        grad = self.clipped(m, grad * rescale)
        slope = grad + wd * weight + strength * grad * grad * (weight - previous)
        velocity = momentum * velocity - lr * slope
        # A product, because the old weight's own array is about to be overwritten.
        return weight + velocity, velocity, weight * 1


class AdamStep(GradientStep, name="_adam_step", in_mxnet=False):
    """`lr` includes the bias correction."""

    inputs = ("weight", "grad", "mean", "variance", "lr", "wd", "rescale_grad")
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def formula(
        self, m: Math, weight: Number, grad: Number, mean: Number, variance: Number, *numbers: Number
    ) -> Any:
        lr, wd, rescale = numbers
        grad = self.clipped(m, grad * rescale + wd * weight)
        mean = self.beta1 * mean + (1 - self.beta1) * grad
        variance = self.beta2 * variance + (1 - self.beta2) * grad * grad
        return weight - lr * mean / (m.sqrt(variance) + self.epsilon), mean, variance


class SumOfSquares(Op, name="_sum_of_squares", in_mxnet=False):
    """The sum of the squared elements, with shape (1,), in at least single precision."""

    saves = ("data",)

    def infer(self, data: ArrayType) -> ArrayType:
        return ArrayType((1,), FLOAT64 if data.dtype == FLOAT64 else FLOAT32)

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.square(data, dtype=xp.float64).sum()

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return data * (2 * operator_named("Cast", data.type.dtype)(grad))


class MultiSumOfSquares(Op, name="multi_sum_sq"):
    """The sum of the squared elements of each input, as one vector."""

    inputs = ("*data",)
    num_arrays: int

    def expand(self, *arrays: Operand) -> Any:
        if len(arrays) != self.num_arrays:
            raise ArgumentError(f"expects num_arrays={self.num_arrays} arrays, but got {len(arrays)}.")
        return Join(0)(*map(SumOfSquares(), arrays))
