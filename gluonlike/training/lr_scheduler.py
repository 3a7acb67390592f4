"""Learning-rate schedules. Each is a pure function of the number of updates, so resuming is exact."""

import bisect
import itertools
import math

from gluonlike.errors import ArgumentError
from gluonlike.training.defaults import Default, chosen

__all__ = ["CosineScheduler", "FactorScheduler", "LRScheduler", "MultiFactorScheduler", "PolyScheduler"]

_BASE_LR = Default(0.01)


class LRScheduler:
    """A subclass defines `__call__`, from the number of updates to a learning rate.

    `base_lr` is the rate before any decay. Left out, it is the optimizer's. The first `warmup_steps`
    updates rise to it from `warmup_begin_lr` ("linear"), or stay at that rate ("constant").
    """

    _base_lr: float | None = None

    def __init__(
        self,
        base_lr: float | None = _BASE_LR,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        self._base_lr = base_lr = chosen(base_lr)
        self.warmup_steps = warmup_steps
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode
        self._require(warmup_steps >= 0, "warmup_steps of 0 or more", warmup_steps)
        self._require(
            warmup_mode in ("linear", "constant"), "warmup_mode 'linear' or 'constant'", warmup_mode
        )
        if base_lr is not None:
            self._require(warmup_begin_lr <= base_lr, f"warmup_begin_lr up to {base_lr}", warmup_begin_lr)

    @property
    def base_lr(self) -> float:
        return float(_BASE_LR) if self._base_lr is None else self._base_lr

    @base_lr.setter
    def base_lr(self, rate: float) -> None:
        self._base_lr = rate

    @property
    def has_base_lr(self) -> bool:
        """Whether `base_lr` was chosen, rather than left at its default."""
        return self._base_lr is not None

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update before `warmup_steps`."""
        if self.warmup_mode == "constant":
            return self.warmup_begin_lr
        return self.warmup_begin_lr + (self.base_lr - self.warmup_begin_lr) * num_update / self.warmup_steps

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        return self._after_warmup(num_update)

    def _after_warmup(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__().")

    def _require(self, holds: bool, expected: str, value: object) -> None:
        if not holds:
            raise ArgumentError(f"{type(self).__name__} expects {expected}, but got {value!r}.")


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float | None = _BASE_LR,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(step >= 1, "a step of 1 or more", step)
        self._require(factor <= 1, "a factor up to 1", factor)
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def _after_warmup(self, num_update: int) -> float:
        decays = math.ceil(num_update / self.step) - 1
        return max(self.base_lr * self.factor**decays, self.stop_factor_lr) if decays > 0 else self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each update listed in `step`."""

    def __init__(
        self,
        step: list[int],
        factor: float = 1,
        base_lr: float | None = _BASE_LR,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(isinstance(step, list | tuple) and len(step) > 0, "a list of steps", step)
        rises = all(earlier < later for earlier, later in itertools.pairwise([0, *step]))
        self._require(rises, "steps that are positive and increase", step)
        self._require(factor <= 1, "a factor up to 1", factor)
        self.step, self.factor = list(step), factor

    def _after_warmup(self, num_update: int) -> float:
        return self.base_lr * self.factor ** bisect.bisect_left(self.step, num_update)


class _Annealing(LRScheduler):
    """Falls from `base_lr` after the warm-up to `final_lr` at `max_update`, and stays there."""

    def __init__(
        self,
        max_update: int,
        base_lr: float | None = _BASE_LR,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(max_update > warmup_steps, f"max_update above warmup_steps={warmup_steps}", max_update)
        self.max_update, self.final_lr = max_update, final_lr

    def _after_warmup(self, num_update: int) -> float:
        progress = min((num_update - self.warmup_steps) / (self.max_update - self.warmup_steps), 1)
        return self.final_lr + (self.base_lr - self.final_lr) * self._remaining(progress)

    def _remaining(self, progress: float) -> float:
        raise NotImplementedError


class PolyScheduler(_Annealing):
    """Falls to `final_lr` at `max_update` as `(1 - progress) ** pwr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float | None = _BASE_LR,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return math.pow(1 - progress, self.power)


class CosineScheduler(_Annealing):
    """Falls to `final_lr` at `max_update` along half a cosine wave."""

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
