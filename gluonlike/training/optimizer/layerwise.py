"""Optimizers for large batches, which give each weight a rate of its own. `|x|` is the 2-norm of `x`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.compiler.in_place import update_in_place
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.ops.updates import SGDStep
from gluonlike.ops.updates.adaptive_steps import LambDirection, TrustRatio, bias_corrections
from gluonlike.training.defaults import Default
from gluonlike.training.norms import norms
from gluonlike.training.optimizer.base import Task, register
from gluonlike.training.optimizer.fused import FusedOptimizer, positive_or_none, step_operator, zeros_like
from gluonlike.training.optimizer.sgd import SGD

_WARMUPS: dict[str, Callable[[float], float]] = {
    "linear": lambda progress: progress,
    "power2": lambda progress: progress**2,
    "sqrt": math.sqrt,
}


@register
class LARS(SGD):
    """`SGD` at the rate `lr * eta * |weight| / (|rescale_grad * grad| + wd * |weight| + eps)` (You, 2017).

    A weight keeps `lr` if either norm is zero, or if `param_idx2name` calls it a bias, gamma or beta.
    `momentum_correction` scales the velocity by each change of the learning rate.
    """

    _decaying = ("_weight",)

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, lazy_update, **kwargs)
        self.eta, self.eps, self.momentum_correction = eta, eps, momentum_correction
        self.last_lr: float | None = None
        self.cur_lr: float | None = None
        self._rate_noted_at = -1

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        if self._rate_noted_at != self.num_update:
            self.last_lr, self.cur_lr, self._rate_noted_at = self.cur_lr, self.learning_rate, self.num_update
        sizes = norms(array for task in tasks for array in task[1:3])
        trusts = map(self._trust, (task[0] for task in tasks), sizes[::2], sizes[1::2], decays)
        scaled = [rate * trust for rate, trust in zip(rates, trusts, strict=True)]
        self._descend(tasks, scaled, decays, self._corrected_momentum())

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return False  # The rate follows from the norm of the whole weight.

    def _trust(self, index: Any, weight_norm: float, grad_norm: float, decay: float) -> float:
        grad_norm *= abs(self.rescale_grad)
        if not (weight_norm and grad_norm) or self.idx2name.get(index, "").endswith(
            ("bias", "gamma", "beta")
        ):
            return 1
        return self.eta * weight_norm / (grad_norm + decay * weight_norm + self.eps)

    def _corrected_momentum(self) -> float:
        if self.momentum_correction and self.last_lr and self.cur_lr is not None:
            return self.momentum * self.cur_lr / self.last_lr
        return self.momentum


@register
class LBSGD(SGD):
    """`SGD` on the mean of `batch_scale` gradients in a row, at a rate that grows to `batch_scale * lr`.

    It grows for `warmup_epochs` of `updates_per_epoch`, as `warmup_strategy` says: "linear", "power2" or
    "sqrt". With "lars" the factor on `lr` is instead `sqrt(|weight|**2 / (|grad|**2 + wd * |weight|**2))`,
    within 0.01 and 100. Counting starts at `begin_epoch`. As in MXNet, `num_epochs` is only kept.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        if warmup_strategy not in (*_WARMUPS, "lars"):
            raise ArgumentError(
                f"LBSGD expects a warmup_strategy from {[*_WARMUPS, 'lars']}, but got {warmup_strategy!r}."
            )
        if batch_scale < 1:
            raise ArgumentError(f"LBSGD expects a batch_scale of 1 or more, but got {batch_scale}.")
        super().__init__(momentum, multi_precision=multi_precision, **kwargs)
        self.warmup_strategy, self.warmup_epochs, self.num_epochs = warmup_strategy, warmup_epochs, num_epochs
        self.batch_scale, self.updates_per_epoch = batch_scale, updates_per_epoch
        self.init_updates = begin_epoch * updates_per_epoch
        self.cumgrads: dict[Any, dict[str, Any]] = {}
        """By index, the sum of the gradients that wait (or 0), and the count of all so far."""

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        for (index, weight, grad, state), rate, decay in zip(tasks, rates, decays, strict=True):
            kept = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
            if isinstance(waiting := kept["cum_grad"], NDArray):
                waiting = waiting.as_in_context(grad.context).astype(grad.dtype)
            total, count = grad + waiting, kept["num_cums"] + 1
            is_due = count % self.batch_scale == 0
            kept.update(cum_grad=0 if is_due else total, num_cums=count)
            if is_due:
                mean = total / self.batch_scale
                factor = (
                    _norm_ratio(weight, mean, decay)
                    if self.warmup_strategy == "lars"
                    else self._warmup(count)
                )
                super()._apply([(index, weight, mean, state)], [rate * factor], [decay])

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        return self.lazy_update and self.batch_scale == 1 and self.warmup_strategy != "lars"

    def _warmup(self, count: int) -> float:
        length = self.warmup_epochs * self.updates_per_epoch
        if count >= length:
            return self.batch_scale
        return 1 + (self.batch_scale - 1) * _WARMUPS[self.warmup_strategy](count / length)


@register
class LAMB(FusedOptimizer):
    """Adam's direction at a length in proportion to the weight's (You and others, 2019).

    With `mean` and `variance` of `clip(rescale_grad * grad)` as in `Adam`, and divided by `1 - beta**t`
    if there is `bias_correction`:

        direction = mean / (sqrt(variance) + epsilon) + wd * weight
        weight -= lr * |weight| / |direction| * direction

    `lower_bound` and `upper_bound` limit `|weight|`. The ratio is 1 if either norm is zero.
    """

    _default_learning_rate = Default(0.001)

    def __init__(
        self,
        learning_rate: float | None = _default_learning_rate,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        self._require_fractions(beta1=beta1, beta2=beta2)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lower_bound, self.upper_bound, self.bias_correction = lower_bound, upper_bound, bias_correction

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_like(weight, 2)

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        tasks = [(index, weight, grad.copy(), state) for index, weight, grad, state in tasks]
        step = step_operator(
            LambDirection, self.clip_gradient, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon
        )
        self._run(step, tasks, list(map(self._numbers, (task[0] for task in tasks), rates, decays)))
        pairs = [(weight, direction) for _, weight, direction, _ in tasks]
        sizes = np.array(norms(array for pair in pairs for array in pair))
        trust = TrustRatio(positive_or_none(self.lower_bound), positive_or_none(self.upper_bound))
        with np.errstate(all="ignore"):
            scaled = trust.forward(np, sizes[::2], sizes[1::2]) * rates
        update_in_place(step_operator(SGDStep, None), pairs, [(rate, 0, 1) for rate in scaled])

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        count = self._index_update_count[index]
        return (
            decay,
            self.rescale_grad,
            *bias_corrections(self.beta1, self.beta2, count, self.bias_correction),
        )


def _norm_ratio(weight: NDArray, grad: NDArray, decay: float) -> float:
    weight_norm, grad_norm = norms([weight, grad])
    return min(max(weight_norm / math.sqrt(grad_norm**2 + decay * weight_norm**2 + 1e-18), 0.01), 100)
