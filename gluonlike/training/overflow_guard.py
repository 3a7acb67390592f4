"""Skipping a step whose gradients overflowed, without the host having to know.

The GPU checks the gradients and moves the loss scale, and its update kernels keep the old values if the check
failed. The host counts every step as taken. The GPU counts those that it skipped: kernels subtract them where
the count matters, and the host does when someone asks for its own.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from gluonlike import nd
from gluonlike.core import profiling
from gluonlike.core.context import Context
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import as_list
from gluonlike.core.state import override, state
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.errors import ShapeError
from gluonlike.kernels.backend import Runnable, backend_for
from gluonlike.kernels.expression import record
from gluonlike.kernels.registry import in_slots
from gluonlike.kernels.view import View
from gluonlike.nd import NDArray
from gluonlike.ops.elementwise import Math, Number
from gluonlike.ops.updates import AdamStep, GradientStep
from gluonlike.training.optimizer.base import Optimizer, Task
from gluonlike.training.optimizer.fused import FusedOptimizer

Rule = Callable[[Math, Number, Number, Number], tuple[Number, Number]]
"""From whether the gradients are finite, the scale and the steps since it changed, the next of both."""

_SCALE, _FINITE_STEPS, _SKIPPED, _IS_FINITE, _UNSCALE = _STATUS = range(5)


def can_guard(optimizer: Optimizer, tasks: Sequence[Task]) -> bool:
    """A scheduler, like an optimizer that has not opted in, needs the true count of steps on the host."""
    ctx = tasks[0][1].context
    if ctx.is_host or not state.use_kernels or optimizer.lr_scheduler is not None:
        return False
    dtypes = backend_for(ctx).dtypes
    return vars(type(optimizer)).get("_can_be_guarded", False) and all(
        weight.context is ctx
        and weight.type.dtype in dtypes
        and weight.type.size
        and not (weight._is_sparse or grad._is_sparse)
        for _, weight, grad, _ in tasks
    )


class OverflowGuard:
    """Holds the loss scale on a GPU for a run of steps that update the same weights."""

    def __init__(
        self, optimizer: Optimizer, tasks: Sequence[Task], rule: Rule, scale: float, finite_steps: int
    ) -> None:
        self._optimizer, self._rule = cast(FusedOptimizer, optimizer), rule
        self._ctx, self._indices = tasks[0][1].context, [task[0] for task in tasks]
        self._first_count = optimizer.num_update  # Reading it settles any other guard.
        self._status = nd.array([scale, finite_steps, 0, 0, 0], self._ctx)
        self._settled: tuple[float, int] | None = None
        self.is_stepping = False
        self._optimizer._guard = self

    def serves(self, optimizer: Optimizer, tasks: Sequence[Task]) -> bool:
        is_same = optimizer is self._optimizer and tasks[0][1].context is self._ctx
        return is_same and self._settled is None and [task[0] for task in tasks] == self._indices

    def scale(self) -> NDArray:
        with override(recording=False):
            return cast(NDArray, self._status[_SCALE].copy())

    def step(self, tasks: Sequence[Task], is_scaled: bool) -> None:
        """`is_scaled` says whether the gradients still carry the scale."""
        gradients = [gradient for _, _, gradient, _ in tasks]
        types = tuple([gradient.type for gradient in gradients])
        with activated(self._ctx):
            check = _check_program(self._rule, types, is_scaled, self._ctx)
            self._run("overflow_check", check, [gradient._array for gradient in gradients])
        self.is_stepping = True
        try:
            self._optimizer._update_all(tasks)
        finally:
            self.is_stepping = False

    def update(
        self, op: GradientStep, groups: Sequence[Sequence[NDArray]], numbers: Sequence[Sequence[float]]
    ) -> None:
        """Like `update_in_place`. Each group's numbers end with its count of steps, skipped ones included."""
        arrays = [array for group in groups for array in group]
        with activated(self._ctx):
            program = _update_program(op, tuple([array.type for array in arrays]), self._ctx)
            table = backend_for(self._ctx).upload(np.array(numbers, FLOAT32))
            for weight, _, *states in groups:
                for array in weight, *states:
                    array._storage.mark_written()
            self._run(op.name, program, [*[array._array for array in arrays], table])

    def settle(self) -> tuple[float, int]:
        """Wait, take the skipped steps off the optimizer's counts, and end. Returns the scale and its age."""
        if self._settled is None:
            status, optimizer = self._status.asnumpy(), self._optimizer
            self._settled = float(status[_SCALE]), int(status[_FINITE_STEPS])
            del optimizer._guard
            counts = optimizer._index_update_count
            for index in counts.keys() & self._indices:
                counts[index] -= int(status[_SKIPPED])
            optimizer.num_update = max(self._first_count, *(counts.get(index, 0) for index in self._indices))
        return self._settled

    def _run(self, name: str, program: Runnable, arrays: list[Any]) -> None:
        if profiling.listener is None:
            program.run([*arrays, self._status._array])
        else:
            with profiling.Span(name, profiling.EAGER, {"kernel loop"}):
                program.run([*arrays, self._status._array])


@functools.lru_cache(maxsize=64)
def _check_program(rule: Rule, types: Sequence[ArrayType], is_scaled: bool, ctx: Context) -> Runnable:
    backend = backend_for(ctx)
    *gradients, status = in_slots([*types, ArrayType((len(_STATUS),))])
    program, fields = backend.builder(len(types) + 1), status.split(len(_STATUS))
    faults = View.contiguous(program.scratch(len(types)), len(types))
    # x - x is zero for a finite x and else NaN, and so is any sum of those.
    for number, gradient in enumerate(gradients):
        column = gradient.reshape(gradient.type.size, 1)
        backend.loop(
            program, record(lambda m, x: x - x, 1), column.shape, [column], [], [faults.address + number]
        )
    backend.loop(
        program, record(lambda m, x: m.row_sum(x) == 0, 1), faults.shape, [faults], [fields[_IS_FINITE]]
    )

    def advance(m: Math, scale: Number, steps: Number, skipped: Number, is_finite: Number) -> list[Number]:
        return [
            *rule(m, is_finite, scale, steps),
            skipped + ~is_finite,
            is_finite,
            1 / scale if is_scaled else 1,
        ]

    backend.loop(program, record(advance, _UNSCALE), (1,), fields[:_UNSCALE], fields)
    return backend.link(program)


@functools.lru_cache(maxsize=64)
def _update_program(op: GradientStep, types: Sequence[ArrayType], ctx: Context) -> Runnable:
    backend, per_group = backend_for(ctx), op.inputs.index("lr")
    width = len(op.inputs) - per_group + 1
    table_type = ArrayType((len(types) // per_group, width))
    *arrays, table, status = in_slots([*types, table_type, ArrayType((len(_STATUS),))])
    program, shared = backend.builder(len(types) + 2), status.split(len(_STATUS))[_SKIPPED:]
    formula = record(functools.partial(_guarded, op), len(op.inputs) + 1 + len(shared))
    for group, first in enumerate(range(0, len(types), per_group)):
        type, *others = types[first : first + per_group]
        if any(other != type for other in others):
            raise ShapeError(f"Cannot update an array of type {type} from {', '.join(map(str, others))}.")
        weight, grad, *states = (array.reshape(type.size) for array in arrays[first : first + per_group])
        reads = [weight, grad, *states, *table.at(group).split(width), *shared]
        backend.loop(program, formula, weight.shape, reads, [weight, *states])
    return backend.link(program)


def _guarded(op: Any, m: Math, *inputs: Number) -> list[Number]:
    *own, count, skipped, is_finite, unscale = inputs
    given = dict(zip(op.inputs, own, strict=True))
    given["rescale_grad"] *= unscale
    if isinstance(op, AdamStep) or "correction1" in given:
        with np.errstate(divide="ignore"):
            first, second = (-m.expm1((count - skipped) * float(np.log(b))) for b in (op.beta1, op.beta2))
        if isinstance(op, AdamStep):
            given["lr"] *= m.sqrt(second) / first
        else:
            given.update(correction1=first, correction2=second)
    pairs = zip(op.output_names(), as_list(op.formula(m, *given.values())), strict=True)
    return [m.where(is_finite, result, given[name]) for name, result in pairs]
