"""Adam and its variants, which keep two moving averages of each gradient."""

import math
from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.in_place import update_in_place
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.ops.updates import AdamStep, GradientStep
from gluonlike.ops.updates.adaptive_steps import (
    AdamaxStep,
    DecoupledAdamStep,
    FTMLStep,
    NadamStep,
    bias_corrections,
)
from gluonlike.training.defaults import Default
from gluonlike.training.optimizer.base import Task, register
from gluonlike.training.optimizer.fused import FusedOptimizer, step_operator, zeros_like


@register
class Adam(FusedOptimizer):
    """Adam (Kingma and Ba, 2015), at a learning rate of 0.001 by default. At a weight's update t:

        d = clip(rescale_grad * grad + wd * weight)
        mean = beta1 * mean + (1 - beta1) * d
        variance = beta2 * variance + (1 - beta2) * d**2
        weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * mean / (sqrt(variance) + epsilon)

    With `lazy_update`, a row-sparse gradient changes only its own rows of the weight and the state. Other
    options are those of `Optimizer`.
    """

    _can_be_guarded = True
    _default_learning_rate = Default(0.001)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        if not (0 <= beta1 < 1 and 0 <= beta2 < 1):
            raise ArgumentError(f"Adam expects beta1 and beta2 in [0, 1), but got {beta1} and {beta2}.")
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lazy_update = lazy_update

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return self.lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _step(self) -> GradientStep:
        return step_operator(
            AdamStep, self.clip_gradient, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon
        )

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        if self._guard:  # Only the GPU knows the counts, so it corrects the rates.
            super()._apply(tasks, rates, decays)
            return
        beta1, beta2 = self.beta1, self.beta2
        groups, numbers = [], []
        for (index, weight, grad, (mean, variance)), rate, decay in zip(tasks, rates, decays, strict=True):
            count = self._index_update_count[index]
            groups.append((weight, grad, mean, variance))
            numbers.append(
                (rate * math.sqrt(1 - beta2**count) / (1 - beta1**count), decay, self.rescale_grad)
            )
        step = self._step()
        update_in_place(step, groups, numbers)


@register
class AdamW(FusedOptimizer):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019). At a weight's update t:

        d = clip(rescale_grad * grad)
        mean = beta1 * mean + (1 - beta1) * d
        variance = beta2 * variance + (1 - beta2) * d**2
        weight -= lr * (mean / (1 - beta1**t) / (sqrt(variance / (1 - beta2**t)) + epsilon) + wd * weight)

    As for every optimizer, `wd` is 0 unless it is given.
    """

    _can_be_guarded = True
    _default_learning_rate = Default(0.001)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **kwargs: Any,
    ) -> None:
        self._require_fractions(beta1=beta1, beta2=beta2)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _step(self) -> GradientStep:
        return step_operator(
            DecoupledAdamStep, self.clip_gradient, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon
        )

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        corrections = bias_corrections(self.beta1, self.beta2, self._index_update_count[index])
        return rate, decay, self.rescale_grad, *corrections


@register
class Adamax(FusedOptimizer):
    """Adam with a decaying maximum in place of the variance. With `d` and `mean` as in `Adam`:

        peak = max(beta2 * peak, abs(d))
        weight -= lr / (1 - beta1**t) * mean / peak

    An element that has had no gradient stays as it is.
    """

    _default_learning_rate = Default(0.002)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        **kwargs: Any,
    ) -> None:
        self._require_fractions(beta1=beta1, beta2=beta2)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _step(self) -> GradientStep:
        return step_operator(AdamaxStep, self.clip_gradient, beta1=self.beta1, beta2=self.beta2)

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        return rate / (1 - self.beta1 ** self._index_update_count[index]), decay, self.rescale_grad


@register
class Nadam(FusedOptimizer):
    """Adam with Nesterov momentum (Dozat, 2016). With `d`, `mean` and `variance` as in `Adam`:

        mu(t) = beta1 * (1 - 0.96**(t * schedule_decay) / 2)
        m_schedule *= mu(t)
        ahead = (1 - mu(t)) / (1 - m_schedule) * d + mu(t + 1) / (1 - m_schedule * mu(t + 1)) * mean
        weight -= lr * ahead / (sqrt(variance / (1 - beta2**t)) + epsilon)

    As in MXNet, all weights share `m_schedule`, and advance it in the order of their indices.
    """

    _default_learning_rate = Default(0.001)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        self._require_fractions(beta1=beta1, beta2=beta2)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _update_all(self, tasks: Sequence[Task]) -> None:
        super()._update_all(sorted(tasks, key=lambda task: task[0]))

    def _step(self) -> GradientStep:
        return step_operator(
            NadamStep, self.clip_gradient, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon
        )

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        count = self._index_update_count[index]
        now, following = (
            self.beta1 * (1 - 0.96 ** (t * self.schedule_decay) / 2) for t in (count, count + 1)
        )
        self.m_schedule *= now
        shares = (1 - now) / (1 - self.m_schedule), following / (1 - self.m_schedule * following)
        return rate, decay, self.rescale_grad, *shares, 1 - self.beta2**count


@register
class FTML(FusedOptimizer):
    """Follow the moving leader (Zheng and Kwok, 2017). With `d` and `variance` as in `Adam`:

        scale = (1 - beta1**t) / lr * (sqrt(variance / (1 - beta2**t)) + epsilon)
        z = beta1 * z + (1 - beta1) * d - (scale - beta1 * previous_scale) * weight
        weight = -z / scale

    At a learning rate of zero nothing changes.
    """

    _can_be_guarded = True
    _divides_by_rate = True

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        self._require_fractions(beta1=beta1, beta2=beta2)
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 3)

    def _step(self) -> GradientStep:
        return step_operator(
            FTMLStep, self.clip_gradient, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon
        )

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        corrections = bias_corrections(self.beta1, self.beta2, self._index_update_count[index])
        return rate, decay, self.rescale_grad, *corrections
