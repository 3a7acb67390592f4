"""Stochastic gradient descent."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.in_place import update_in_place
from gluonlike.core.errors import ArgumentError
from gluonlike.frontend import nd
from gluonlike.frontend.nd import NDArray
from gluonlike.ops.updates import MomentumStep, SGDStep
from gluonlike.training.optimizer.base import Task, register
from gluonlike.training.optimizer.fused import FusedOptimizer, step_operator


@register
class SGD(FusedOptimizer):
    """Gradient descent with momentum:

        velocity = momentum * velocity - lr * (clip(rescale_grad * grad) + wd * weight)
        weight += velocity

    `lazy_update` concerns only sparse gradients. Other options are those of `Optimizer`.
    """

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lazy_update = lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return nd.zeros(weight.shape, weight.context, weight.dtype) if self.momentum else None

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        scale, momentum = self.rescale_grad, self.momentum
        if not momentum:
            update_in_place(
                step_operator(SGDStep, self.clip_gradient),
                [(weight, grad) for _, weight, grad, _ in tasks],
                [(rate, decay, scale) for rate, decay in zip(rates, decays, strict=True)],
            )
            return
        if any(velocity is None for _, _, _, velocity in tasks):
            raise ArgumentError("SGD began without momentum, so it has no velocity. Make a new Trainer.")
        update_in_place(
            step_operator(MomentumStep, self.clip_gradient),
            [(weight, grad, velocity) for _, weight, grad, velocity in tasks],
            [(rate, decay, scale, momentum) for rate, decay in zip(rates, decays, strict=True)],
        )
