"""Updating many arrays in place with one program, as an optimizer does."""

import functools
from collections.abc import Hashable, Sequence

import numpy as np

from gluonlike.core import profiling
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import run_reference
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.errors import ShapeError
from gluonlike.kernels.backend import Runnable, backend_for
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.expression import formula_for, record
from gluonlike.kernels.registry import in_slots
from gluonlike.kernels.view import View
from gluonlike.ops.updates import Update

_SHARED_COPY_FROM = 1 << 18
"""In bytes."""


def update_in_place(
    op: Update, groups: Sequence[Sequence[Tensor]], numbers: Sequence[Sequence[float]]
) -> None:
    """Apply `op` to each group of arrays followed by that group's numbers, unseen by the tape."""
    if not groups:
        return
    if len(numbers) != len(groups) or len(numbers[0]) + len(groups[0]) != len(op.inputs):
        raise ValueError(f"{op.name} needs {', '.join(op.inputs)} for each of {len(groups)} groups.")
    contexts = [group[0]._ctx for group in groups]
    ctx = contexts[0]
    if contexts.count(ctx) < len(contexts):
        for device in dict.fromkeys(contexts):
            chosen = [index for index, each in enumerate(contexts) if each is device]
            update_in_place(op, [groups[index] for index in chosen], [numbers[index] for index in chosen])
        return
    tensors = [tensor for group in groups for tensor in group]
    types = tuple([tensor.type for tensor in tensors])
    with activated(ctx):
        updates = _prepare(op, types, len(groups[0]), ctx, state.use_kernels and current_target())
        if profiling.listener is None:
            updates.run(tensors, numbers)
        else:
            with profiling.Span(op.name, profiling.EAGER, set(updates.ran_as)):
                updates.run(tensors, numbers)


def copy_in_place(source: Tensor, target: Tensor) -> None:
    """`target._write`, by all threads if that pays. The two share no memory."""
    is_large = target.type.nbytes >= _SHARED_COPY_FROM and source.type == target.type
    if not (is_large and target.type.dtype == FLOAT32 and target._ctx.is_host and state.use_kernels):
        target._write(source._array)
        return
    target._storage.preserve()
    _copier(target.type.size, target._ctx, current_target()).run([source._array, target._array])
    target._storage.mark_written()


@functools.lru_cache(maxsize=256)
def _copier(size: int, ctx: Context, target: Hashable) -> Runnable:
    backend = backend_for(ctx)
    builder = backend.builder(2)
    backend.copy(builder, *in_slots([ArrayType((size,))] * 2))
    return backend.link(builder)


class _Updates:
    def __init__(
        self, op: Update, types: Sequence[ArrayType], per_group: int, ctx: Context, use_kernels: bool
    ) -> None:
        self._op, self._per_group, self._ctx, self._backend = op, per_group, ctx, backend_for(ctx)
        self._replaced = [op.inputs.index(name) for name in op.output_names()]
        self._written = [
            first + index for first in range(0, len(types), per_group) for index in self._replaced
        ]
        self._by_reference: list[int] = []
        self.ran_as: set[str] = set()
        count = len(op.inputs) - per_group
        *arrays, numbers = in_slots([*types, ArrayType(())])
        builder = self._backend.builder(len(types) + 1)
        for group, first in enumerate(range(0, len(types), per_group)):
            type, *others = types[first : first + per_group]
            if any(other != type for other in others):
                raise ShapeError(f"Cannot update an array of type {type} from {', '.join(map(str, others))}.")
            if use_kernels and (
                formula := formula_for(op, [type] * len(op.inputs), self._backend.loop_dtypes)
            ):
                operands = arrays[first : first + per_group]
                scalars = [View.contiguous(numbers.address + (group * count + i), 1) for i in range(count)]
                outputs = [operands[index] for index in self._replaced]
                self._backend.loop(
                    builder, record(formula, len(op.inputs)), type.shape, operands + scalars, outputs
                )
                self.ran_as.add("kernel loop")
            else:
                self._by_reference.append(group)
                self.ran_as.add("reference")
        self._program = self._backend.link(builder)

    def run(self, tensors: Sequence[Tensor], numbers: Sequence[Sequence[float]]) -> None:
        try:
            self._program.run(
                [*[tensor._array for tensor in tensors], self._backend.upload(np.array(numbers, FLOAT32))]
            )
            for group in self._by_reference:
                self._run_reference(
                    tensors[group * self._per_group : (group + 1) * self._per_group], numbers[group]
                )
        finally:
            for index in self._written:
                tensors[index]._storage.mark_written()

    def _run_reference(self, group: Sequence[Tensor], numbers: Sequence[float]) -> None:
        # 16 bits could not even hold a typical epsilon or weight decay.
        dtype = np.promote_types(group[0].type.dtype, FLOAT32)
        arrays = [*(tensor._array.astype(dtype, copy=False) for tensor in group), *np.array(numbers, dtype)]
        types = [group[0].type] * len(self._replaced)
        results = run_reference(self._op, array_namespace(self._ctx), arrays, types)
        for index, result in zip(self._replaced, results, strict=True):
            group[index]._array[...] = result


@functools.lru_cache(maxsize=64)
def _prepare(
    op: Update, types: Sequence[ArrayType], per_group: int, ctx: Context, target: Hashable
) -> _Updates:
    return _Updates(op, types, per_group, ctx, use_kernels=bool(target))
