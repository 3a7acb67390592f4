"""Dynamic loss scaling, which keeps small gradients from underflowing in float16."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from gluonlike import nd
from gluonlike.core.types import FLOAT32
from gluonlike.nd import NDArray
from gluonlike.ops.elementwise import Math, Number
from gluonlike.training.optimizer.base import Optimizer, Task
from gluonlike.training.overflow_guard import OverflowGuard, can_guard

_SMALLEST_SCALE, _LARGEST_SCALE = 2.0**-24, 2.0**24
_STEPS_TO_DOUBLE = 2000


class LossScaler:
    """Halves `loss_scale` at each overflow, and doubles it after a long run without one.

    Where it can, it hands its numbers to an `OverflowGuard` on the GPU. Reading one takes them back.
    """

    def __init__(self, loss_scale: float = 2.0**16, in_gradients: float = 1.0, finite_steps: int = 0) -> None:
        self._scale, self._finite_steps = loss_scale, finite_steps
        self._in_gradients: float | None = in_gradients
        """The factor that the present gradients carry. None stands for the guard's scale."""
        self._guard: OverflowGuard | None = None

    @property
    def loss_scale(self) -> float:
        self.settle()
        return self._scale

    @loss_scale.setter
    def loss_scale(self, scale: float) -> None:
        self.settle()
        self._scale = scale

    def settle(self) -> float:
        """Bring the numbers to the host, which waits if they are on a GPU. Returns the gradients' factor."""
        if self._guard:
            (self._scale, self._finite_steps), self._guard = self._guard.settle(), None
        if self._in_gradients is None:
            self._in_gradients = self._scale
        return self._in_gradients

    def get_states(self) -> dict[str, Any]:
        """The constructor's arguments."""
        in_gradients = self.settle()
        return {"loss_scale": self._scale, "in_gradients": in_gradients, "finite_steps": self._finite_steps}

    def scaled(self, loss: NDArray) -> NDArray:
        """`loss` times the scale, which its gradients will carry."""
        self._in_gradients = None if self._guard else self._scale
        return _times(loss, self._guard.scale()) if self._guard else loss * self._scale

    def unscale(self, gradients: Sequence[NDArray]) -> None:
        if self._guard and self._in_gradients is None and not any(each._is_sparse for each in gradients):
            inverse = 1 / self._guard.scale()
            for gradient in gradients:
                gradient[:] = _times(gradient, inverse)
        elif self._in_gradients != 1:
            factor = 1 / self.settle()
            for gradient in gradients:
                gradient *= factor
        self._in_gradients = 1.0

    def step(self, optimizer: Optimizer, tasks: Sequence[Task]) -> None:
        """Update from the gradients' true size, unless one overflowed. Either way, they count as used."""
        if not can_guard(optimizer, tasks):
            optimizer.rescale_grad /= self.settle()
            if self.accept([gradient for _, _, gradient, _ in tasks]):
                optimizer._update_all(tasks)
            return
        if not (self._guard and self._guard.serves(optimizer, tasks)):
            self.settle()
            self._guard = OverflowGuard(optimizer, tasks, _advance, self._scale, self._finite_steps)
        optimizer.rescale_grad /= self._in_gradients or 1
        self._guard.step(tasks, is_scaled=self._in_gradients is None)
        self._in_gradients = 1.0

    def accept(self, gradients: Sequence[NDArray]) -> bool:
        """Whether a step may use these gradients. It is decided on the host, with one wait."""
        self.settle()
        verdicts = [nd.multi_all_finite(each).as_in_context(gradients[0].context) for each in gradients]
        is_finite = bool(nd.add_n(*verdicts).asscalar() == len(verdicts))
        scale, finite_steps = _advance(np, is_finite, self._scale, self._finite_steps)
        self._scale, self._finite_steps, self._in_gradients = float(scale), int(finite_steps), 1.0
        return is_finite


def _advance(m: Math, is_finite: Number, scale: Number, finite_steps: Number) -> tuple[Number, Number]:
    """The scale, and the number of steps since it last changed, after one more step."""
    finite_steps = m.where(is_finite, finite_steps + 1, 0)
    is_due = finite_steps == _STEPS_TO_DOUBLE
    raised = m.where(is_due, m.minimum(2 * scale, _LARGEST_SCALE), scale)
    return m.where(is_finite, raised, m.maximum(scale / 2, _SMALLEST_SCALE)), m.where(is_due, 0, finite_steps)


def _times(array: NDArray, factor: NDArray) -> NDArray:
    """float16 cannot hold every factor, so the product is taken in at least float32."""
    wide = np.promote_types(array.dtype, FLOAT32)
    factor = factor.as_in_context(array.context).astype(wide, copy=False)
    product = array.astype(wide, copy=False) * factor
    return cast(NDArray, product.astype(array.dtype, copy=False))
