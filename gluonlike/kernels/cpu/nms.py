"""Kernels for non-maximum suppression. Each task takes one list of rows."""

from collections.abc import Sequence
from typing import NamedTuple

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, INT32, INT64, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel, routine
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import maximum, minimum
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.detection.nms import PickRows, RankRows, Suppress

EAGER_FROM = 64
"""The references take a round of array operations for each box, so kernels pay from a few boxes on."""

_ROW_BITS = 32


def float_rows(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return types[0].dtype == FLOAT32


def _sort_key(k: Builder, score: Pointer, row: Int) -> Int:
    """An integer that is lower for a higher score, and at equal scores for an earlier row."""
    bits = score.load_index(k.integer(0), INT32)
    return ((bits < 0).select(bits & 0x7FFFFFFF, 0 - bits) << _ROW_BITS) + row


@routine
def sift_down(k: Builder, heap: Pointer, size: Int, start: Int, key: Int) -> None:
    """Put `key` at `start` or below, in a heap that has its highest key on top."""
    hole = k.variable(start)
    with k.forever() as done:
        left = 2 * hole.value + 1
        k.jump_if(left >= size, done)
        right = (left + 1).at_most(size - 1)
        keys = heap.word(left).load_int(), heap.word(right).load_int()
        higher = keys[0].at_least(keys[1])
        k.jump_if(higher <= key, done)
        heap.word(hole.value).store_int(higher)
        hole.value = (keys[1] > keys[0]).select(right, left)
    heap.word(hole.value).store_int(key)


@kernel
def rank_rows(
    k: Builder,
    scores: Pointer,
    ids: Pointer,
    keys: Pointer,
    ranked: Pointer,
    rows: Int,
    fields: Int,
    count: Int,
    threshold: Vector,
    background: Vector,
    *,
    has_ids: bool,
) -> None:
    """Top-k by a heap of the best `count` keys. One comparison with its root rejects most other rows."""
    keys, ranked, valid = keys.word(k.task * rows), ranked.word(k.task * count), k.variable(k.integer(0))
    for row in k.range(0, rows):
        start = (k.task * rows + row) * fields
        is_valid = k.broadcast(scores + start) > threshold
        if has_ids:
            is_valid &= k.broadcast(ids + start) != background
        keys.word(valid.value).store_int(_sort_key(k, scores + start, row))
        valid.value = is_valid.any().select(valid.value + 1, valid.value)
    size = valid.value.at_most(count)
    for step in k.range(0, size // 2):
        parent = size // 2 - 1 - step
        sift_down(k, keys, size, parent, keys.word(parent).load_int())
    for position in k.range(size, valid.value):
        key = keys.word(position).load_int()
        with k.when(key < keys.load_int()):
            sift_down(k, keys, size, 0, key)
    for step in k.range(0, size):
        last = size - 1 - step
        ranked.word(last).store_int(keys.load_int() & (1 << _ROW_BITS) - 1)
        sift_down(k, keys, last, 0, keys.word(last).load_int())
    _end_list(k, ranked, size, count)


def _end_list(k: Builder, numbers: Pointer, length: Int, count: Int) -> None:
    for position in k.range(length, count):
        numbers.word(position).store_int(k.integer(-1))


@implements(RankRows, on="cpu", eager_from=EAGER_FROM)
def bind_rank_rows(
    program: ProgramBuilder, op: RankRows, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (rows,), (ranked,) = inputs, outputs
    batch, length, fields = rows.type.shape
    program.launch(
        rank_rows.variant(has_ids=op.id_index >= 0),
        rows.address + op.score_index,
        rows.address + max(op.id_index, 0),
        program.scratch(batch * length, INT64),
        ranked.address,
        length,
        fields,
        op.count,
        float(op.threshold),
        float(op.background),
        tasks=batch,
        work=batch * (4 * length + 100 * op.count),
    )


class _Box(NamedTuple):
    left: Vector
    top: Vector
    right: Vector
    bottom: Vector
    area: Vector
    kind: Vector


def _area(left: Vector, top: Vector, right: Vector, bottom: Vector, margin: Vector) -> Vector:
    zero = margin.lift(0)
    return maximum(right - left + margin, zero) * maximum(bottom - top + margin, zero)


def _overlap(one: _Box, other: _Box, margin: Vector) -> Vector:
    (left, top), (right, bottom) = map(maximum, one[:2], other[:2]), map(minimum, one[2:4], other[2:4])
    shared = _area(left, top, right, bottom, margin)
    return (shared > 0).select(shared / (one.area + other.area - shared), 0)


@kernel
def suppress(
    k: Builder,
    corners: Pointer,
    ids: Pointer,
    ranked: Pointer,
    scratch: Pointer,
    survivors: Pointer,
    rows: Int,
    fields: Int,
    contenders: Int,
    count: Int,
    threshold: Vector,
    margin: Vector,
    *,
    has_ids: bool,
) -> None:
    """Greedy NMS: each box is compared with the survivors, a vector at a time, until one suppresses it."""
    ranked, survivors = ranked.word(k.task * contenders), survivors.word(k.task * count)
    columns = [scratch + (k.task * len(_Box._fields) + n) * contenders for n in range(len(_Box._fields))]
    position, kept = k.variable(k.integer(0)), k.variable(k.integer(0))
    with k.forever() as done:
        k.jump_if((position.value >= contenders) | (kept.value >= count), done)
        row = ranked.word(position.value).load_int()
        k.jump_if(~row.is_within(rows), done)
        position.value += 1
        start = (k.task * rows + row) * fields
        left, top, right, bottom = (k.broadcast(corners + start + side) for side in range(4))
        given = k.broadcast(ids + start)
        # Larger numbers are whole already, and NaN stays a class of its own.
        kind = ((given > -(2**23)) & (given < 2**23)).select(given.to_int().to_vector(k.lanes), given)
        box = _Box(left, top, right, bottom, _area(left, top, right, bottom, margin), kind)
        first, is_beaten = k.variable(k.integer(0)), k.variable(k.integer(0) != 0)
        with k.forever() as decided:
            k.jump_if(is_beaten.value | (first.value >= kept.value), decided)
            exist = k.first_lanes(kept.value - first.value)
            rivals = _Box(*(k.load(column + first.value, exist) for column in columns))
            loses = exist & (_overlap(rivals, box, margin) > threshold)
            is_beaten.value = (loses & (rivals.kind == box.kind) if has_ids else loses).any()
            first.value += k.lanes
        with k.when(~is_beaten.value):
            for column, value in zip(columns, box, strict=True):
                (column + kept.value).store_float(value)
            survivors.word(kept.value).store_int(row)
            kept.value += 1
    _end_list(k, survivors, kept.value, count)


@implements(Suppress, on="cpu", when=float_rows, eager_from=EAGER_FROM)
def bind_suppress(
    program: ProgramBuilder, op: Suppress, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (rows, ranked), (survivors,) = inputs, outputs
    (batch, length, fields), contenders = rows.type.shape, ranked.type.shape[1]
    program.launch(
        suppress.variant(has_ids=op.id_index >= 0),
        rows.address + op.coord_start,
        rows.address + max(op.id_index, 0),
        ranked.address,
        program.scratch(len(_Box._fields) * ranked.type.size),
        survivors.address,
        length,
        fields,
        contenders,
        op.count,
        float(op.threshold),
        float(op.margin),
        tasks=batch,
        work=ranked.type.size * min(contenders, op.count) / 2,
    )


@kernel
def pick_rows(
    k: Builder,
    source: Pointer,
    chosen: Pointer,
    picked: Pointer,
    rows: Int,
    fields: Int,
    count: Int,
    filler: Vector,
) -> None:
    picked, chosen = picked + k.task * count * fields, chosen.word(k.task * count)
    for element, mask in k.spans(0, count * fields):
        k.store(picked + element, filler, mask)
    for position in k.range(0, count):
        row = chosen.word(position).load_int()
        with k.when(row.is_within(rows)):
            for field, mask in k.spans(0, fields):
                values = k.load(source + ((k.task * rows + row) * fields + field), mask)
                k.store(picked + (position * fields + field), values, mask)


@implements(PickRows, on="cpu", when=float_rows, eager_from=EAGER_FROM)
def bind_pick_rows(
    program: ProgramBuilder, op: PickRows, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (rows, chosen), (picked,) = inputs, outputs
    batch, length, fields = rows.type.shape
    addresses = rows.address, chosen.address, picked.address
    sizes = length, fields, chosen.type.shape[1]
    program.launch(
        pick_rows.variant(), *addresses, *sizes, float(op.filler), tasks=batch, work=picked.type.size
    )
