"""What the built-in optimizers share: one native call updates every weight."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gluonlike.array.sparse import RowSparseNDArray, rows_of
from gluonlike.compiler.in_place import update_in_place
from gluonlike.core import devices
from gluonlike.errors import ArgumentError, DeviceError, DTypeError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.ops.updates import GradientStep
from gluonlike.training.optimizer.base import Optimizer, Task
from gluonlike.training.optimizer.lazy import dense_task

if TYPE_CHECKING:
    from gluonlike.training.overflow_guard import OverflowGuard

_PER_WEIGHT_HOOKS = ("update", "update_multi_precision", "_get_lr", "_get_wd")


class FusedOptimizer(Optimizer):
    """A subclass defines `_step` or `_apply`. If one below it overrides `update`, that gets each weight."""

    _is_fused = True
    _divides_by_rate = False
    _can_be_guarded = False
    """Whether a step does nothing but `_launch`, and uses its count only for Adam's bias corrections. Each
    class says so for itself: it is not inherited."""
    _guard: "OverflowGuard | None" = None
    """While there is one, the counts include steps that the GPU has skipped."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_fused = all(getattr(cls, hook) is getattr(FusedOptimizer, hook) for hook in _PER_WEIGHT_HOOKS)

    @property
    def num_update(self) -> int:
        self._settle_counts()
        count: int = vars(self)["num_update"]
        return count

    @num_update.setter
    def num_update(self, count: int) -> None:
        self._settle_counts()
        vars(self)["num_update"] = count

    def __getstate__(self) -> dict[str, Any]:
        self._settle_counts()
        return vars(self)

    def _settle_counts(self) -> None:
        if self._guard and not self._guard.is_stepping:
            self._guard.settle()

    def _update_count(self, index: Any) -> None:
        self._settle_counts()
        super()._update_count(index)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        if isinstance(weight, list | tuple):
            for task in zip(index, weight, grad, state, strict=True):
                FusedOptimizer.update(self, *task)
            return
        for array in (grad, *_arrays_in(state)):
            if array.type != weight.type:
                error = ShapeError if array.shape != weight.shape else DTypeError
                raise error(
                    f"{type(self).__name__} expects a gradient and a state like the weight, "
                    f"{weight.type.dtype} {weight.shape}, but got {array.type.dtype} {array.shape}."
                )
            if not array.context.shares_memory(weight.context):
                raise DeviceError(
                    f"{type(self).__name__} got a weight on {weight.context}, but a gradient or state on "
                    f"{array.context}. Move one with as_in_context()."
                )
        self._update_count(index)
        self._apply_to_any([(index, weight, grad, state)], [self._get_lr(index)], [self._get_wd(index)])

    def _update_all(self, tasks: Sequence[Task]) -> None:
        if self.multi_precision or not self._is_fused:
            super()._update_all(tasks)
            return
        indices = [task[0] for task in tasks]
        self._update_count(indices)
        self._apply_to_any(tasks, self._get_lrs(indices), self._get_wds(indices))

    def _is_lazy(self, index: Any, weight: NDArray) -> bool:
        """Whether rows that a row-sparse gradient lacks are left alone, rather than taken for zeros."""
        return False

    def _changed_rows(self, index: Any, weight: NDArray, grad: NDArray) -> NDArray | None:
        is_known = self._is_fused and self._is_lazy(index, weight)
        return rows_of(grad) if is_known and isinstance(grad, RowSparseNDArray) else None

    def _apply_to_any(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        """`_apply`, for arrays of any storage type."""
        sparse = [place for place, task in enumerate(tasks) if task[1]._is_sparse or task[2]._is_sparse]
        if sparse:
            # One by one, because their sizes vary, and the others' program is kept from step to step.
            for place in sparse:
                with dense_task(tasks[place], self._is_lazy(*tasks[place][:2])) as task:
                    self._apply([task], [rates[place]], [decays[place]])
            rest = [place for place in range(len(tasks)) if place not in sparse]
            tasks, rates, decays = (
                [tasks[p] for p in rest],
                [rates[p] for p in rest],
                [decays[p] for p in rest],
            )
        self._apply(tasks, rates, decays)

    def _apply(self, tasks: Sequence[Task], rates: Sequence[float], decays: Sequence[float]) -> None:
        """Update each task's weight, with its learning rate and weight decay."""
        work = [
            each for each in zip(tasks, rates, decays, strict=True) if each[1] or not self._divides_by_rate
        ]
        numbers = [self._numbers(task[0], rate, decay) for task, rate, decay in work]
        self._run(self._step(), [task for task, _, _ in work], numbers)

    def _step(self) -> GradientStep:
        raise NotImplementedError

    def _numbers(self, index: Any, rate: float, decay: float) -> Sequence[float]:
        """The inputs of the step that follow its arrays."""
        return rate, decay, self.rescale_grad

    def _run(self, step: GradientStep, tasks: Sequence[Task], numbers: Sequence[Sequence[float]]) -> None:
        groups = [(weight, grad, *_arrays_in(state)) for _, weight, grad, state in tasks]
        for group, own in zip(groups, numbers, strict=True):
            if len(group) + len(own) != len(step.inputs):
                raise ArgumentError(
                    f"{type(self).__name__} got a state that was made under other options, such as "
                    "another momentum. Make a new Trainer."
                )
        self._launch(step, tasks, groups, numbers)

    def _launch(
        self,
        step: GradientStep,
        tasks: Sequence[Task],
        groups: Sequence[Sequence[NDArray]],
        numbers: Sequence[Sequence[float]],
    ) -> None:
        if self._guard is None:
            update_in_place(step, groups, numbers)
        elif tasks:
            counts = (self._index_update_count[task[0]] for task in tasks)
            self._guard.update(step, groups, [(*own, n) for own, n in zip(numbers, counts, strict=True)])

    def _require_fractions(self, **options: float) -> None:
        for name, value in options.items():
            if not 0 <= value < 1:
                raise ArgumentError(f"{type(self).__name__} expects {name} in [0, 1), but got {value}.")


def zeros_like(weight: NDArray, count: int = 1) -> tuple[NDArray, ...]:
    ctx = weight.context  # `nd.zeros` would give an axis to the state of a weight that has none.
    return tuple(NDArray(devices.zeros(weight.type, ctx), ctx) for _ in range(count))


def positive_or_none(limit: float | None) -> float | None:
    return float(limit) if limit is not None and limit > 0 else None


@functools.lru_cache(maxsize=64)
def step_operator(kind: type[GradientStep], clip_gradient: float | None, **attributes: Any) -> GradientStep:
    """The operator for a step, made once. As in MXNet, only a positive `clip_gradient` clips."""
    return kind(clip_gradient=positive_or_none(clip_gradient), **attributes)


def _arrays_in(state: Any) -> list[NDArray]:
    return [array for array in (state if isinstance(state, tuple | list) else [state]) if array is not None]
