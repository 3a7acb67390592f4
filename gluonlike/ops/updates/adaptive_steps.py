"""Adaptive optimizer steps other than Adam's, which scale each element by its gradient's history.

`steps.py` says what a step is, and each optimizer's docstring gives its formula.
"""

from typing import Any, ClassVar

from gluonlike.errors import ArgumentError
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.updates.steps import GradientStep, bounded

_NUMBERS = ("lr", "wd", "rescale_grad")


def _blend(old: Number, new: Number, kept: float) -> Number:
    return kept * old + (1 - kept) * new


class AdaGradStep(GradientStep, name="_adagrad_step", in_mxnet=False):
    inputs = ("weight", "grad", "history", *_NUMBERS)
    epsilon: float = 1e-7

    def formula(self, m: Math, weight: Number, grad: Number, history: Number, *numbers: Number) -> Any:
        lr, wd, rescale = numbers
        grad = self.clipped(m, grad * rescale)
        history = history + grad * grad
        return weight - lr * (grad / m.sqrt(history + self.epsilon) + wd * weight), history


class AdaDeltaStep(GradientStep, name="_adadelta_step", in_mxnet=False):
    inputs = ("weight", "grad", "variance", "change_variance", *_NUMBERS)
    rho: float = 0.9
    epsilon: float = 1e-5

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        variance, change_variance, _, wd, rescale = rest
        grad = self.clipped(m, grad * rescale)
        variance = _blend(variance, grad * grad, self.rho)
        change = m.sqrt(change_variance + self.epsilon) / m.sqrt(variance + self.epsilon) * grad
        return weight - (change + wd * weight), variance, _blend(change_variance, change * change, self.rho)


class RMSPropStep(GradientStep, name="_rmsprop_step", in_mxnet=False):
    inputs: ClassVar[tuple[str, ...]] = ("weight", "grad", "variance", *_NUMBERS)
    gamma1: float = 0.9
    epsilon: float = 1e-8
    clip_weights: float | None = None

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        variance, lr, wd, rescale = rest
        grad = self.clipped(m, grad * rescale + wd * weight)
        variance = _blend(variance, grad * grad, self.gamma1)
        return bounded(m, weight - lr * grad / m.sqrt(variance + self.epsilon), self.clip_weights), variance


class CenteredRMSPropStep(RMSPropStep, name="_centered_rmsprop_step", in_mxnet=False):
    inputs = ("weight", "grad", "square", "mean", "velocity", *_NUMBERS)
    gamma2: float = 0.9

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        square, mean, velocity, lr, wd, rescale = rest
        grad = self.clipped(m, grad * rescale + wd * weight)
        square, mean = _blend(square, grad * grad, self.gamma1), _blend(mean, grad, self.gamma1)
        # Under a steady gradient, rounding can take the difference below zero.
        variance = m.maximum(square - mean * mean, 0)
        velocity = self.gamma2 * velocity - lr * grad / m.sqrt(variance + self.epsilon)
        return bounded(m, weight + velocity, self.clip_weights), square, mean, velocity


class FtrlStep(GradientStep, name="_ftrl_step", in_mxnet=False):
    inputs = ("weight", "grad", "z", "history", *_NUMBERS)
    lamda1: float = 0.01
    beta: float = 1.0

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        z, before, lr, wd, rescale = rest
        grad = self.clipped(m, grad * rescale)
        history = before + grad * grad
        z = z + grad - (m.sqrt(history) - m.sqrt(before)) * weight / lr
        shrunk = (m.sign(z) * self.lamda1 - z) / ((self.beta + m.sqrt(history)) / lr + wd)
        return m.where(m.abs(z) <= self.lamda1, 0 * weight, shrunk), z, history


class _TwoMoments(GradientStep):
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def moments(self, grad: Number, mean: Number, variance: Number) -> tuple[Number, Number]:
        return _blend(mean, grad, self.beta1), _blend(variance, grad * grad, self.beta2)


def bias_corrections(beta1: float, beta2: float, count: int, is_wanted: bool = True) -> tuple[float, float]:
    """The total weight that two moving averages from zero have given their inputs after `count` steps."""
    if not is_wanted:
        return 1, 1
    if count < 1:
        raise ArgumentError(f"counts steps from 1, but got {count}.")
    return 1 - beta1**count, 1 - beta2**count


class FTMLStep(_TwoMoments, name="_ftml_step", in_mxnet=False):
    inputs = ("weight", "grad", "d", "variance", "z", *_NUMBERS, "correction1", "correction2")

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        before, variance, z, lr, wd, rescale, correction1, correction2 = rest
        grad = self.clipped(m, grad * rescale + wd * weight)
        z, variance = self.moments(grad, z, variance)
        d = correction1 / lr * (m.sqrt(variance / correction2) + self.epsilon)
        z = z - (d - self.beta1 * before) * weight
        return -z / d, d, variance, z


class AdamaxStep(_TwoMoments, name="_adamax_step", in_mxnet=False):
    """`lr` includes the bias correction."""

    inputs = ("weight", "grad", "mean", "peak", *_NUMBERS)

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        mean, peak, lr, wd, rescale = rest
        grad = self.clipped(m, grad * rescale + wd * weight)
        mean, peak = _blend(mean, grad, self.beta1), m.maximum(self.beta2 * peak, m.abs(grad))
        return m.where(peak == 0, weight, weight - lr * mean / peak), mean, peak


class NadamStep(_TwoMoments, name="_nadam_step", in_mxnet=False):
    inputs = ("weight", "grad", "mean", "variance", *_NUMBERS, "grad_share", "mean_share", "correction2")

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        mean, variance, lr, wd, rescale, grad_share, mean_share, correction2 = rest
        grad = self.clipped(m, grad * rescale + wd * weight)
        mean, variance = self.moments(grad, mean, variance)
        ahead = grad_share * grad + mean_share * mean
        return weight - lr * ahead / (m.sqrt(variance / correction2) + self.epsilon), mean, variance


class AdamWStep(_TwoMoments, name="_adamw_step", in_mxnet=False):
    """Nothing changes if `rescale_grad` is zero or not finite, which is how callers report an overflow."""

    inputs = ("weight", "grad", "mean", "variance", *_NUMBERS, "eta")

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        *before, lr, wd, rescale, eta = rest
        mean, variance = self.moments(self.clipped(m, grad * rescale), *before)
        moved = weight - eta * (lr * mean / (m.sqrt(variance) + self.epsilon) + wd * weight)
        usable = (m.abs(rescale) > 0) & (m.abs(rescale) < float("inf"))
        pairs = zip((moved, mean, variance), (weight, *before), strict=True)
        return tuple(m.where(usable, new, old) for new, old in pairs)


class DecoupledAdamStep(_TwoMoments, name="_decoupled_adam_step", in_mxnet=False):
    """The `AdamW` optimizer's. Unlike MXNet's operator above, it corrects the moments' bias."""

    inputs = ("weight", "grad", "mean", "variance", *_NUMBERS, "correction1", "correction2")

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        mean, variance, lr, wd, rescale, correction1, correction2 = rest
        mean, variance = self.moments(self.clipped(m, grad * rescale), mean, variance)
        direction = mean / (correction1 * (m.sqrt(variance / correction2) + self.epsilon))
        return weight - lr * (direction + wd * weight), mean, variance


class LambDirection(_TwoMoments, name="_lamb_direction", in_mxnet=False):
    """Replaces the gradient by the direction in which LAMB moves, and leaves the weight."""

    inputs = ("weight", "grad", "mean", "variance", "wd", "rescale_grad", "correction1", "correction2")

    def output_names(self) -> tuple[str, ...]:
        return "grad", "mean", "variance"

    def formula(self, m: Math, weight: Number, grad: Number, *rest: Number) -> Any:
        mean, variance, wd, rescale, correction1, correction2 = rest
        mean, variance = self.moments(self.clipped(m, grad * rescale), mean, variance)
        direction = mean / correction1 / (m.sqrt(variance / correction2) + self.epsilon) + wd * weight
        return direction, mean, variance


class TrustRatio(Elementwise, name="_trust_ratio", in_mxnet=False):
    """LAMB's factor on the learning rate, from the norms of a weight and of its direction."""

    inputs = ("weight_norm", "direction_norm")
    lower_bound: float | None = None
    upper_bound: float | None = None

    def formula(self, m: Math, weight_norm: Number, direction_norm: Number) -> Number:
        if self.lower_bound is not None:
            weight_norm = m.maximum(weight_norm, self.lower_bound)
        if self.upper_bound is not None:
            weight_norm = m.minimum(weight_norm, self.upper_bound)
        return m.where((weight_norm == 0) | (direction_norm == 0), 1, weight_norm / direction_norm)
