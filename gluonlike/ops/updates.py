"""Optimizer steps and gradient norms.

A step is an elementwise formula over a weight, its gradient, its state and a few numbers. The numbers
are inputs rather than attributes because they change with every step. `compiler.in_place` runs one over
all parameters of a model, fused, and writes the results back.
"""

from typing import Any

from gluonlike.core.errors import ArgumentError
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT32, FLOAT64, Array, ArrayType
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


class GradientStep(Update):
    clip_gradient: float | None = None

    def clipped(self, m: Math, grad: Number) -> Number:
        if self.clip_gradient is None:
            return grad
        return m.minimum(m.maximum(grad, -self.clip_gradient), self.clip_gradient)


class SGDStep(GradientStep, name="_sgd_step", in_mxnet=False):
    inputs = ("weight", "grad", "lr", "wd", "rescale_grad")

    def output_names(self) -> tuple[str, ...]:
        return ("weight",)

    def formula(
        self, m: Math, weight: Number, grad: Number, lr: Number, wd: Number, rescale: Number
    ) -> Number:
        return weight - lr * (self.clipped(m, grad * rescale) + wd * weight)


class MomentumStep(GradientStep, name="_momentum_step", in_mxnet=False):
    inputs = ("weight", "grad", "velocity", "lr", "wd", "rescale_grad", "momentum")

    def output_names(self) -> tuple[str, ...]:
        return "weight", "velocity"

    def formula(self, m: Math, weight: Number, grad: Number, velocity: Number, *numbers: Number) -> Any:
        lr, wd, rescale, momentum = numbers
        velocity = momentum * velocity - lr * (self.clipped(m, grad * rescale) + wd * weight)
        return weight + velocity, velocity


class AdamStep(GradientStep, name="_adam_step", in_mxnet=False):
    """`lr` includes the bias correction."""

    inputs = ("weight", "grad", "mean", "variance", "lr", "wd", "rescale_grad")
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def output_names(self) -> tuple[str, ...]:
        return "weight", "mean", "variance"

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
