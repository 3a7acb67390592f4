"""Optimizers that scale each element by the history of its squared gradient.

In the formulas, `g` is `clip(rescale_grad * grad)`.
"""

from typing import Any

from gluonlike.nd import NDArray
from gluonlike.ops.updates import GradientStep
from gluonlike.ops.updates.adaptive_steps import (
    AdaDeltaStep,
    AdaGradStep,
    CenteredRMSPropStep,
    FtrlStep,
    RMSPropStep,
)
from gluonlike.training.defaults import Default
from gluonlike.training.optimizer.base import register
from gluonlike.training.optimizer.fused import FusedOptimizer, positive_or_none, step_operator, zeros_like


@register
class AdaGrad(FusedOptimizer):
    """AdaGrad (Duchi and others, 2011), with `g = clip(rescale_grad * grad)`:

        history += g**2
        weight -= lr * (g / sqrt(history + eps) + wd * weight)

    A row-sparse gradient changes only its own rows. Other options are those of `Optimizer`.
    """

    _can_be_guarded = True

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return True

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight)[0]

    def _step(self) -> GradientStep:
        return step_operator(AdaGradStep, self.clip_gradient, epsilon=self.float_stable_eps)


@register
class AdaDelta(FusedOptimizer):
    """AdaDelta (Zeiler, 2012):

        variance = rho * variance + (1 - rho) * g**2
        change = sqrt(change_variance + epsilon) / sqrt(variance + epsilon) * g
        change_variance = rho * change_variance + (1 - rho) * change**2
        weight -= change + wd * weight

    The method has no learning rate.
    """

    _can_be_guarded = True

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        self._require_fractions(rho=rho)
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _step(self) -> GradientStep:
        return step_operator(AdaDeltaStep, self.clip_gradient, rho=self.rho, epsilon=self.epsilon)


@register
class RMSProp(FusedOptimizer):
    """RMSProp (Tieleman and Hinton, 2012). With `d = clip(rescale_grad * grad + wd * weight)`:

        square = gamma1 * square + (1 - gamma1) * d**2
        weight -= lr * d / sqrt(square + epsilon)

    `centered` (Graves, 2013) also averages `d` into `mean`, and moves by a velocity:

        velocity = gamma2 * velocity - lr * d / sqrt(square - mean**2 + epsilon)

    `clip_weights` bounds the size of each new element.
    """

    _can_be_guarded = True
    _default_learning_rate = Default(0.001)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        self._require_fractions(gamma1=gamma1)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 3 if self.centered else 1)

    def _step(self) -> GradientStep:
        options = {
            "gamma1": self.gamma1,
            "epsilon": self.epsilon,
            "clip_weights": positive_or_none(self.clip_weights),
        }
        if self.centered:
            return step_operator(CenteredRMSPropStep, self.clip_gradient, gamma2=self.gamma2, **options)
        return step_operator(RMSPropStep, self.clip_gradient, **options)


@register
class Ftrl(FusedOptimizer):
    """Follow the regularized leader (McMahan and others, 2013), which sets weak elements to zero:

        z += g - (sqrt(history + g**2) - sqrt(history)) * weight / lr
        history += g**2
        weight = (sign(z) * lamda1 - z) / ((beta + sqrt(history)) / lr + wd) if abs(z) > lamda1 else 0

    At a learning rate of zero nothing changes.
    """

    _can_be_guarded = True
    _default_learning_rate = Default(0.1)
    _divides_by_rate = True

    def __init__(
        self,
        lamda1: float = 0.01,
        learning_rate: float | None = _default_learning_rate,
        beta: float = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1, self.beta = lamda1, beta

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return weight._is_sparse or (index in self.param_dict and self.param_dict[index]._stype != "default")

    def _step(self) -> GradientStep:
        return step_operator(FtrlStep, self.clip_gradient, lamda1=self.lamda1, beta=self.beta)
