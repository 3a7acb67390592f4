"""Kernels for the steps of `MultiBoxDetection` around its suppression. Each task takes one image."""

from collections.abc import Sequence

from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import exp, maximum, minimum
from gluonlike.kernels.cpu.nms import EAGER_FROM, float_rows
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.detection.multibox import CLASS, CORNERS, FIELDS, SCORE, Candidates, MarkSurvivors


def _moved_corners(
    k: Builder, anchor: Pointer, offsets: Pointer, variances: Sequence[Vector]
) -> list[Vector]:
    middles, reaches = [], []
    for axis in range(2):
        low, high = k.broadcast(anchor + axis), k.broadcast(anchor + (axis + 2))
        shift, growth = (k.broadcast(offsets + n) * variances[n] for n in (axis, axis + 2))
        middles.append(shift * (high - low) + (low + high) / 2)
        reaches.append(exp(growth) * (high - low) / 2)
    return [middle + sign * reach for sign in (-1, 1) for middle, reach in zip(middles, reaches, strict=True)]


@kernel
def find_candidates(
    k: Builder,
    scores: Pointer,
    offsets: Pointer,
    anchors: Pointer,
    rows: Pointer,
    classes: Int,
    count: Int,
    background: Int,
    threshold: Vector,
    rest: Arguments,
    *,
    clip: bool,
) -> None:
    """The best classes of a vector of anchors are found together. Only those that pass get a box."""
    variances = [rest.vector() for _ in range(4)]
    scores, offsets = scores + k.task * classes * count, offsets + k.task * count * 4
    rows, found = rows + k.task * count * FIELDS, k.variable(k.integer(0))
    best_scores, best_ids = k.local_array(k.lanes), k.local_array(k.lanes)
    for first, width in k.blocks(0, count, k.lanes):
        best, best_id = k.variable(k.vector(-1)), k.variable(k.vector(-1))
        for id in k.range(0, classes - 1):
            line = scores + (id < background).select(id, id + 1) * count
            score = k.load(line + first, k.first_lanes(width))
            is_better = score > best.value
            best.value = is_better.select(score, best.value)
            best_id.value = is_better.select(id.to_vector(k.lanes), best_id.value)
        k.store(best_scores, best.value)
        k.store(best_ids, best_id.value)
        for lane in k.range(0, width):
            score, row, start = (
                k.broadcast(best_scores + lane),
                rows + found.value * FIELDS,
                (first + lane) * 4,
            )
            with k.when(((score >= threshold) & (score > -1)).any()):
                (row + CLASS).store_float(k.broadcast(best_ids + lane))
                (row + SCORE).store_float(score)
                for side, edge in enumerate(_moved_corners(k, anchors + start, offsets + start, variances)):
                    shown = maximum(minimum(edge, k.vector(1)), k.vector(0)) if clip else edge
                    (row + (CORNERS + side)).store_float(shown)
                found.value += 1
    for element, mask in k.spans(found.value * FIELDS, count * FIELDS):
        k.store(rows + element, k.vector(-1), mask)


@implements(Candidates, on="cpu", eager_from=EAGER_FROM)
def bind_candidates(
    program: ProgramBuilder, op: Candidates, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    batch, classes, count = inputs[0].type.shape
    program.launch(
        find_candidates.variant(clip=op.clip),
        *(array.address for array in (*inputs, *outputs)),
        classes,
        count,
        op.background,
        *map(float, (op.threshold, *op.variances)),
        tasks=batch,
        work=batch * count * (classes / 4 + 40),
    )


@kernel
def mark_survivors(
    k: Builder, rows: Pointer, ranked: Pointer, survivors: Pointer, out: Pointer, length: Int, count: Int
) -> None:
    """The survivors are in the order of `ranked`, so one pass over both finds them."""
    rows, out = rows + k.task * length * FIELDS, out + k.task * length * FIELDS
    ranked, survivors = ranked.word(k.task * count), survivors.word(k.task * count)
    met = k.variable(k.integer(0))
    for element, mask in k.spans(0, length * FIELDS):
        k.store(out + element, k.load(rows + element, mask), mask)
    for position in k.range(0, length):
        (out + (position * FIELDS + CLASS)).store_float(k.vector(-1))
    for position in k.range(0, count):
        row, target = ranked.word(position).load_int(), out + position * FIELDS
        with k.when(row.is_within(length)):
            for field in SCORE, *range(CORNERS, FIELDS):
                (target + field).store_float(k.broadcast(rows + (row * FIELDS + field)))
            with k.when(row == survivors.word(met.value).load_int()):
                (target + CLASS).store_float(k.broadcast(rows + (row * FIELDS + CLASS)))
                met.value += 1


@implements(MarkSurvivors, on="cpu", when=float_rows, eager_from=EAGER_FROM)
def bind_mark_survivors(
    program: ProgramBuilder, op: MarkSurvivors, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (batch, length, _), count = inputs[0].type.shape, inputs[1].type.shape[1]
    addresses = (array.address for array in (*inputs, *outputs))
    program.launch(mark_survivors.variant(), *addresses, length, count, tasks=batch, work=2 * batch * length)
