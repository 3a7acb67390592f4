"""What the built-in optimizers share: one native call updates every weight."""

import functools
from collections.abc import Sequence
from typing import Any

from gluonlike.core.errors import DeviceError, DTypeError, ShapeError
from gluonlike.frontend.nd import NDArray
from gluonlike.ops.updates import GradientStep
from gluonlike.training.optimizer.base import Optimizer, Task

_PER_WEIGHT_HOOKS = ("update", "update_multi_precision", "_get_lr", "_get_wd")


class FusedOptimizer(Optimizer):
    """A subclass defines `_apply`. If one below it overrides `update`, that is called for each weight."""

    _is_fused = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_fused = all(getattr(cls, hook) is getattr(FusedOptimizer, hook) for hook in _PER_WEIGHT_HOOKS)

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        for array in (grad, *(state if isinstance(state, tuple | list) else [state])):
            if array is not None and array.type != weight.type:
                error = ShapeError if array.shape != weight.shape else DTypeError
                raise error(
                    f"{type(self).__name__} expects a gradient and a state like the weight, "
                    f"{weight.type.dtype} {weight.shape}, but got {array.type.dtype} {array.shape}."
                )
            if array is not None and not array.context.shares_memory(weight.context):
                raise DeviceError(
                    f"{type(self).__name__} got a weight on {weight.context}, but a gradient or state on "
                    f"{array.context}. Move one with as_in_context()."
                )
        self._update_count(index)
        self._apply([(index, weight, grad, state)], [self._get_lr(index)], [self._get_wd(index)])

    def _update_all(self, tasks: Sequence[Task]) -> None:
        if self.multi_precision or not self._is_fused:
            super()._update_all(tasks)
            return
        indices = [task[0] for task in tasks]
        self._update_count(indices)
        self._apply(tasks, self._get_lrs(indices), self._get_wds(indices))

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        """Update each task's weight, with its learning rate and weight decay."""
        raise NotImplementedError


@functools.lru_cache(maxsize=64)
def step_operator(kind: type[GradientStep], clip_gradient: float | None, **attributes: float) -> GradientStep:
    """The operator for a step, made once. As in MXNet, only a positive `clip_gradient` clips."""
    limit = float(clip_gradient) if clip_gradient is not None and clip_gradient > 0 else None
    return kind(clip_gradient=limit, **attributes)
