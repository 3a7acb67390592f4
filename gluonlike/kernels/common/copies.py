"""Data-movement kernels: slices, zero padding, concatenation and permutation."""

import math
from collections.abc import Sequence

from gluonlike.core.op import Op
from gluonlike.core.types import ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.primitives import Join, Narrow, Permute, Widen
from gluonlike.ops.synthetic import Subsample


def is_movable(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return all(type.dtype in backend.movable_dtypes for type in types)


@implements(Narrow, on="all", when=is_movable)
def bind_narrow(program: ProgramBuilder, op: Narrow, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    program.backend.copy(program, inputs[0].narrow(op.axis, op.start, op.length), outputs[0])


@implements(Subsample, on="all", when=is_movable)
def bind_subsample(
    program: ProgramBuilder, op: Subsample, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (pixels,), (out,) = inputs, outputs
    for axis, step in enumerate(op.steps, 1):
        pixels = pixels.narrow(axis, 0, out.shape[axis], step)
    program.backend.copy(program, pixels, out)


@implements(Widen, on="all", when=has_loop_dtypes)
def bind_widen(program: ProgramBuilder, op: Widen, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    piece, whole = inputs[0], outputs[0]
    end = op.start + piece.shape[op.axis]
    for start, length in (0, op.start), (end, op.length - end):
        if length:
            program.backend.fill(program, 0, whole.narrow(op.axis, start, length))
    program.backend.copy(program, piece, whole.narrow(op.axis, op.start, piece.shape[op.axis]))


@implements(Join, on="all", when=is_movable)
def bind_join(program: ProgramBuilder, op: Join, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    """Concatenation. Where it can, a part's producer writes it straight into the result."""
    whole, start = outputs[0], 0
    is_contiguous = math.prod(whole.shape[: op.axis]) == 1
    for part in inputs:
        place = whole.narrow(op.axis, start, part.type.shape[op.axis])
        if not (is_contiguous and part.address.move_to(place.address, part.type.nbytes)):
            program.backend.copy(program, part, place)
        start += part.type.shape[op.axis]


@implements(Permute, on="all", when=is_movable)
def bind_permute(
    program: ProgramBuilder, op: Permute, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    program.backend.copy(program, inputs[0].permute(op.axes), outputs[0])
