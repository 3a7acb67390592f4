"""Adam."""

import math
from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.in_place import update_in_place
from gluonlike.core.errors import ArgumentError
from gluonlike.frontend import nd
from gluonlike.frontend.nd import NDArray
from gluonlike.ops.updates import AdamStep
from gluonlike.training.optimizer.base import Task, register
from gluonlike.training.optimizer.fused import FusedOptimizer, step_operator


@register
class Adam(FusedOptimizer):
    """Adam (Kingma and Ba, 2015), at a learning rate of 0.001 by default. At a weight's update t:

        d = clip(rescale_grad * grad + wd * weight)
        mean = beta1 * mean + (1 - beta1) * d
        variance = beta2 * variance + (1 - beta2) * d**2
        weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * mean / (sqrt(variance) + epsilon)

    `lazy_update` concerns only sparse gradients. Other options are those of `Optimizer`.
    """

    _default_learning_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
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

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(nd.zeros(weight.shape, weight.context, weight.dtype) for _ in ("mean", "variance"))

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        beta1, beta2 = self.beta1, self.beta2
        groups, numbers = [], []
        for (index, weight, grad, (mean, variance)), rate, decay in zip(tasks, rates, decays, strict=True):
            count = self._index_update_count[index]
            groups.append((weight, grad, mean, variance))
            numbers.append(
                (rate * math.sqrt(1 - beta2**count) / (1 - beta1**count), decay, self.rescale_grad)
            )
        step = step_operator(AdamStep, self.clip_gradient, beta1=beta1, beta2=beta2, epsilon=self.epsilon)
        update_in_place(step, groups, numbers)
