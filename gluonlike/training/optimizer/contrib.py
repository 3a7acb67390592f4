"""MXNet's contributed optimizer."""

from typing import Any

from gluonlike import nd
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.training.optimizer.base import Optimizer, register
from gluonlike.training.optimizer.fused import positive_or_none
from gluonlike.training.optimizer.lazy import dense_task

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(Optimizer):
    """AdaGrad with one history per row of a matrix, as suits embeddings:

        g = clip(rescale_grad * grad)
        history += mean(g**2, axis=1)
        weight -= lr * g / sqrt(history + eps)

    It has no weight decay.
    """

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise ShapeError(
                f"GroupAdaGrad updates only matrices, but weight {index} has shape {weight.shape}."
            )
        return nd.zeros((weight.shape[0], 1), weight.context, weight.dtype)

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        if decay := self._get_wd(index):
            raise ArgumentError(f"GroupAdaGrad has no weight decay, but got {decay} for weight {index}.")
        self._update_count(index)
        options = (
            self._get_lr(index),
            self.rescale_grad,
            positive_or_none(self.clip_gradient),
            self.float_stable_eps,
        )
        with dense_task((index, weight, grad, state), is_lazy=True) as (_, weight, grad, state):
            nd.contrib.group_adagrad_update(weight, grad, state, *options, out=weight)
