"""Updating many arrays in place with one native call, as an optimizer does."""

import functools
from collections.abc import Sequence

import numpy as np

from gluonlike.core.errors import ShapeError
from gluonlike.core.reference import run_reference
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.kernels.cpu.binding import in_slots
from gluonlike.kernels.cpu.rows import launch_rows
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.expression import record
from gluonlike.kernels.fusible import formula_for
from gluonlike.kernels.jit.program import Program, ProgramBuilder
from gluonlike.kernels.jit.target import Target, current_target
from gluonlike.ops.updates import Update


def update_in_place(
    op: Update, groups: Sequence[Sequence[Tensor]], numbers: Sequence[Sequence[float]]
) -> None:
    """Apply `op` to each group of arrays followed by that group's numbers, unseen by the tape."""
    if not groups:
        return
    tensors = [tensor for group in groups for tensor in group]
    update = _prepare(
        op, tuple([tensor.type for tensor in tensors]), len(groups[0]), state.use_kernels and current_target()
    )
    if len(numbers) != len(groups) or len(numbers[0]) + len(groups[0]) != len(op.inputs):
        raise ValueError(f"{op.name} needs {', '.join(op.inputs)} for each of {len(groups)} groups.")
    update.run(tensors, numbers)


class _Updates:
    def __init__(self, op: Update, types: Sequence[ArrayType], per_group: int, use_kernels: bool) -> None:
        self._op, self._per_group = op, per_group
        self._replaced = [op.inputs.index(name) for name in op.output_names()]
        self._written = [
            first + index for first in range(0, len(types), per_group) for index in self._replaced
        ]
        self._by_reference: list[int] = []
        count = len(op.inputs) - per_group
        *arrays, numbers = in_slots([*types, ArrayType(())])
        builder = ProgramBuilder(len(types) + 1)
        for group, first in enumerate(range(0, len(types), per_group)):
            type, *others = types[first : first + per_group]
            if any(other != type for other in others):
                raise ShapeError(f"Cannot update an array of type {type} from {', '.join(map(str, others))}.")
            if use_kernels and (formula := formula_for(op, [type] * len(op.inputs))):
                operands = [Strided.of(array) for array in arrays[first : first + per_group]]
                scalars = [Strided.contiguous(numbers.address + (group * count + i), 1) for i in range(count)]
                outputs = [operands[index] for index in self._replaced]
                launch_rows(builder, record(formula, len(op.inputs)), type.shape, operands + scalars, outputs)
            else:
                self._by_reference.append(group)
        self._program = Program(builder)

    def run(self, tensors: Sequence[Tensor], numbers: Sequence[Sequence[float]]) -> None:
        for index in self._written:
            tensors[index]._storage.mark_written()
        self._program.run([*[tensor._array for tensor in tensors], np.array(numbers, FLOAT32)])
        for group in self._by_reference:
            self._run_reference(
                tensors[group * self._per_group : (group + 1) * self._per_group], numbers[group]
            )

    def _run_reference(self, group: Sequence[Tensor], numbers: Sequence[float]) -> None:
        # float16 could not even hold a typical epsilon or weight decay.
        dtype = np.promote_types(group[0].type.dtype, FLOAT32)
        arrays = [*(tensor._array.astype(dtype, copy=False) for tensor in group), *np.array(numbers, dtype)]
        results = run_reference(self._op, np, arrays, [group[0].type] * len(self._replaced))
        for index, result in zip(self._replaced, results, strict=True):
            group[index]._array[...] = result


@functools.lru_cache(maxsize=64)
def _prepare(op: Update, types: Sequence[ArrayType], per_group: int, target: Target | bool) -> _Updates:
    return _Updates(op, types, per_group, use_kernels=bool(target))
