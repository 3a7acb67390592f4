"""Gather and scatter along each line of an axis, as `pick`, `one_hot`, `topk` and CTC do."""

import math
from collections.abc import Sequence

from gluonlike.core.types import FLOAT32, INT64, ArrayType, DType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.lookup import clipped_index, launch_range_check, readable_indices
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.tensor.gather import ResolveIndices, ScatterAlong, TakeAlong
from gluonlike.ops.tensor.lookup import OneHot, Pick


@kernel
def move_along(
    k: Builder,
    whole: Pointer,
    chosen: Pointer,
    indices: Pointer,
    outer: Int,
    length: Int,
    inner: Int,
    count: Int,
    period: Int,
    tasks: Int,
    *,
    dtype: DType,
    scatters: bool,
    is_last: bool,
) -> None:
    """Between (outer, length, inner) and (outer, count, inner). The indices repeat after `period` blocks."""
    step: Int | int = 1 if is_last else inner
    for block in k.range(*share(outer, k.task, tasks)):
        lines, first = whole + block * length * step, block % period * count * step
        if scatters:
            for position, mask in k.spans(0, length * step):
                k.store(lines + position, k.vector(0), mask)
        for entry in k.range(0, count):
            for line in [0] if is_last else k.range(0, inner):
                position = entry * step + line
                there = lines + (clipped_index(indices, first + position, dtype, length) * step + line)
                here = chosen + (block * count * step + position)
                if scatters:
                    there.store_float(k.broadcast(there) + k.broadcast(here))
                else:
                    here.store_float(k.broadcast(there))


def _launch(
    program: ProgramBuilder, axis: int, whole: View, chosen: View, indices: View, scatters: bool
) -> None:
    outer, length, inner = (
        math.prod(whole.shape[:axis]),
        whole.shape[axis],
        math.prod(whole.shape[axis + 1 :]),
    )
    count = chosen.type.size // (outer * inner)
    work = 4 * chosen.type.size + (whole.type.size / 4 if scatters else 0)
    tasks = tasks_for(work, 2)
    variant = move_along.variant(
        dtype=indices.type.dtype, scatters=scatters, is_last=axis == len(whole.shape) - 1
    )
    sizes = outer, length, inner, count, indices.type.size // (count * inner), tasks
    program.launch(variant, whole.address, chosen.address, indices.address, *sizes, tasks=tasks, work=work)


def _repeats_only_outside(op: TakeAlong | ScatterAlong, types: Sequence[ArrayType], backend: Backend) -> bool:
    """Whether the indices are broadcast along leading axes alone."""
    data, indices = types
    first = next((axis for axis in range(op.axis) if indices.shape[axis] != 1), op.axis)
    axes = [axis for axis in range(first, data.ndim) if axis != op.axis or isinstance(op, ScatterAlong)]
    is_alike = all(indices.shape[axis] == data.shape[axis] for axis in axes)
    return is_alike and (data.dtype, indices.dtype) == (FLOAT32, INT64)


@implements(TakeAlong, on="cpu", when=_repeats_only_outside)
def bind_take_along(
    program: ProgramBuilder, op: TakeAlong, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch(program, op.axis, inputs[0], outputs[0], inputs[1], scatters=False)


@implements(ScatterAlong, on="cpu", when=_repeats_only_outside)
def bind_scatter_along(
    program: ProgramBuilder, op: ScatterAlong, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch(program, op.axis, outputs[0], inputs[0], inputs[1], scatters=True)


def _clips(op: Pick | ResolveIndices, types: Sequence[ArrayType], backend: Backend) -> bool:
    return op.mode in (None, "clip") and readable_indices(op, types, backend)


def _launch_check(program: ProgramBuilder, op: ResolveIndices, indices: View) -> None:
    if op.mode is None:
        launch_range_check(program, indices, op.allowed(indices.type.dtype))


@implements(Pick, on="cpu", when=_clips)
def bind_pick(program: ProgramBuilder, op: Pick, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    data, indices = inputs
    _launch_check(program, ResolveIndices(data.shape[op.axis], op.mode), indices)
    _launch(program, op.axis % len(data.shape), data, outputs[0], indices, scatters=False)


@kernel
def clip_indices(k: Builder, indices: Pointer, out: Pointer, size: Int, count: Int, *, dtype: DType) -> None:
    for position in k.range(0, size):
        out.word(position).store_int(clipped_index(indices, position, dtype, count))


@implements(ResolveIndices, on="cpu", when=_clips, eager_from=1 << 8)
def bind_resolve_indices(
    program: ProgramBuilder, op: ResolveIndices, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (indices,), (out,) = inputs, outputs
    _launch_check(program, op, indices)
    program.launch(
        clip_indices.variant(dtype=indices.type.dtype), indices.address, out.address, out.type.size, op.count
    )


@kernel
def one_hot(
    k: Builder,
    indices: Pointer,
    out: Pointer,
    count: Int,
    depth: Int,
    on: Vector,
    off: Vector,
    tasks: Int,
    *,
    dtype: DType,
) -> None:
    for row in k.range(*share(count, k.task, tasks)):
        for column, mask in k.spans(0, depth):
            k.store(out + (row * depth + column), off, mask)
        index = indices.load_index(row, dtype)
        with k.when(index.is_within(depth)):
            (out + (row * depth + index)).store_float(on)


def _gives_floats(op: OneHot, types: Sequence[ArrayType], backend: Backend) -> bool:
    return op.dtype == FLOAT32 and readable_indices(op, types, backend)


@implements(OneHot, on="cpu", when=_gives_floats)
def bind_one_hot(
    program: ProgramBuilder, op: OneHot, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (indices,), (out,) = inputs, outputs
    tasks = tasks_for(work := out.type.size / 4, 2)
    numbers = indices.type.size, op.depth, float(op.on_value), float(op.off_value), tasks
    variant = one_hot.variant(dtype=indices.type.dtype)
    program.launch(variant, indices.address, out.address, *numbers, tasks=tasks, work=work)
