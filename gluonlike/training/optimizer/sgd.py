"""Stochastic gradient descent and its variants, which give all elements of a weight one rate."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core import rng
from gluonlike.core.state import override
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.ops.updates import (
    DelayedStep,
    GradientStep,
    MomentumStep,
    NesterovStep,
    SGDStep,
    SignStep,
    SignumStep,
)
from gluonlike.training.defaults import Default
from gluonlike.training.optimizer.base import Optimizer, Task, register
from gluonlike.training.optimizer.fused import FusedOptimizer, step_operator, zeros_like


@register
class SGD(FusedOptimizer):
    """Gradient descent with momentum:

        velocity = momentum * velocity - lr * (clip(rescale_grad * grad) + wd * weight)
        weight += velocity

    With `lazy_update`, a row-sparse gradient changes only its own rows of the weight and the state. Other
    options are those of `Optimizer`.
    """

    _can_be_guarded = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lazy_update = lazy_update

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return self.lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight)[0] if self.momentum else None

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        self._descend(tasks, rates, decays, self.momentum)

    def _descend(
        self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float], momentum: float
    ) -> None:
        scale = self.rescale_grad
        if not self.momentum:
            self._launch(
                step_operator(SGDStep, self.clip_gradient),
                tasks,
                [(weight, grad) for _, weight, grad, _ in tasks],
                [(rate, decay, scale) for rate, decay in zip(rates, decays, strict=True)],
            )
            return
        if any(velocity is None for _, _, _, velocity in tasks):
            raise ArgumentError("SGD began without momentum, so it has no velocity. Make a new Trainer.")
        self._launch(
            step_operator(MomentumStep, self.clip_gradient),
            tasks,
            [(weight, grad, velocity) for _, weight, grad, velocity in tasks],
            [(rate, decay, scale, momentum) for rate, decay in zip(rates, decays, strict=True)],
        )


@register
class ccSGD(SGD):
    """An old name of `SGD`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)


class _WithVelocity(FusedOptimizer):
    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight)[0] if self.momentum else None

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        if not self.momentum:  # It may have been switched off since the velocity was made.
            tasks = [(index, weight, grad, None) for index, weight, grad, _ in tasks]
        super()._apply(tasks, rates, decays)


@register
class NAG(_WithVelocity):
    """Nesterov's accelerated gradient, with `g = clip(rescale_grad * grad)`:

        weight += momentum**2 * velocity - (1 + momentum) * lr * (g + wd * weight)
        velocity = momentum * velocity - lr * (g + wd * weight)

    As in MXNet, the second line reads the new weight.
    """

    _can_be_guarded = True

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _step(self) -> GradientStep:
        return step_operator(NesterovStep if self.momentum else SGDStep, self.clip_gradient)

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        return rate, decay, self.rescale_grad, *([self.momentum] if self.momentum else [])


@register
class Signum(_WithVelocity):
    """Steps of a fixed size (Bernstein and others, 2018):

        velocity = momentum * velocity - (1 - momentum) * (clip(rescale_grad * grad) + wd * weight)
        weight = (1 - lr * wd_lh) * weight + lr * sign(velocity)

    Without momentum, `weight = (1 - lr * (wd + wd_lh)) * weight - lr * sign(grad)`.
    """

    _can_be_guarded = True
    _default_learning_rate = Default(0.01)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        momentum: float = 0.9,
        wd_lh: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _step(self) -> GradientStep:
        return step_operator(SignumStep if self.momentum else SignStep, self.clip_gradient)

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        if self.momentum:
            return rate, decay, self.rescale_grad, self.momentum, self.wd_lh
        return rate, decay + self.wd_lh, self.rescale_grad


@register
class DCASGD(FusedOptimizer):
    """Descent that makes up for delayed gradients (Zheng and others, 2017):

        velocity = momentum * velocity - lr * (g + wd * weight + lamda * g**2 * (weight - previous))
        previous, weight = weight, weight + velocity

    Here `g` is `clip(rescale_grad * grad)`.
    """

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight)[0] if self.momentum else None, weight.detach().copy()

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        if not self.momentum:
            tasks = [
                (index, weight, grad, (*zeros_like(weight), state[1])) for index, weight, grad, state in tasks
            ]
        super()._apply(tasks, rates, decays)

    def _step(self) -> GradientStep:
        return step_operator(DelayedStep, self.clip_gradient)

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        return rate, decay, self.rescale_grad, self.momentum, self.lamda


@register
class SGLD(FusedOptimizer):
    """Langevin dynamics (Welling and Teh, 2011), which samples weights rather than settling on one:

        weight += normal(0, sqrt(lr)) - lr / 2 * (clip(rescale_grad * grad) + wd * weight)

    The noise follows from one key, drawn at the first update and saved with the states.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._noise_key: int | None = None

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        super()._apply(tasks, [rate / 2 for rate in rates], decays)
        if self._noise_key is None:
            self._noise_key = rng.next_key() % 2**63
        for (index, weight, _, _), rate in zip(tasks, rates, strict=True):
            entropy = self._noise_key, zlib.crc32(str(index).encode()), self._index_update_count[index]
            key = int(np.random.default_rng(entropy).integers(2**63))
            with override(random_stream=iter([key]), recording=False):
                weight[:] += nd.random.normal(0, math.sqrt(rate), weight.shape, weight.dtype, weight.context)

    def _step(self) -> GradientStep:
        return step_operator(SGDStep, self.clip_gradient)


@register
class Test(Optimizer):
    """Adds `rescale_grad * grad` and keeps the result as its state. It serves to check how updates travel."""

    __test__ = False  # Not for pytest to collect.

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight)[0]

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        weight += grad * self.rescale_grad
        state[:] = weight
