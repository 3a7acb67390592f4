"""The CPU back end."""

import math
from collections.abc import Sequence

import numpy as np

from gluonlike.core.memory import allocate
from gluonlike.core.types import FLOAT32, FLOATS_UP_TO_32, INT32, UINT8, Array, Shape, is_half
from gluonlike.kernels.backend import BACKENDS, Backend, Matrix, RecurrentStep, unroll
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.matmul import launch_gemm
from gluonlike.kernels.cpu.gemm.operands import as_words, weights_of
from gluonlike.kernels.cpu.loops import launch_rows
from gluonlike.kernels.cpu.program import Program
from gluonlike.kernels.cpu.strided import is_scattered, launch_strided_copy
from gluonlike.kernels.cpu.sums import launch_column_sums
from gluonlike.kernels.cpu.transpose import launch_transposes
from gluonlike.kernels.cpu.windows import launch_routing, launch_windows
from gluonlike.kernels.expression import Formula
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, Epilogue, as_matrix, collapses
from gluonlike.kernels.view import View, merge_axes


class _Movable:
    def __contains__(self, dtype: object) -> bool:
        return dtype in FLOATS_UP_TO_32 or dtype in (INT32, UINT8)


class CpuBackend(Backend):
    name = "cpu"
    dtypes = (FLOAT32,)
    loop_dtypes = FLOATS_UP_TO_32
    movable_dtypes = _Movable()
    has_epilogues = has_loops = rounds_in_registers = True

    allocate = staticmethod(allocate)
    windows = staticmethod(launch_windows)
    route_to_maxima = staticmethod(launch_routing)

    def link(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> Program:
        builder.drop_unread_conversions()
        return Program(builder, reuse_buffers)

    def upload(self, values: Array) -> Array:
        return values

    def loop(
        self,
        program: ProgramBuilder,
        formula: Formula,
        domain: Shape,
        reads: Sequence[View],
        writes: Sequence[View],
        totals: Sequence[Address] = (),
    ) -> None:
        if not totals:
            launch_rows(program, formula, domain, reads, writes)
        elif any(is_half(total.dtype) for total in totals):  # Running sums need float32.
            sums = [program.scratch(domain[-1]) for _ in totals]
            self.loop(program, formula, domain, reads, writes, sums)
            for pair in zip(sums, totals, strict=True):
                self.copy(program, *(View.contiguous(address, domain[-1]) for address in pair))
        elif all(collapses(array, domain) for array in (*reads, *writes)):
            matrices = Epilogue(formula, reads, writes, domain).matrices()
            launch_column_sums(program, formula, (math.prod(domain[:-1]), domain[-1]), *matrices, totals)
        else:
            terms = [View.contiguous(program.scratch(math.prod(domain)), *domain) for _ in totals]
            launch_rows(program, formula, domain, reads, [*writes, *terms])
            for matrix, total in zip((as_matrix(array, domain) for array in terms), totals, strict=True):
                launch_column_sums(program, PLAIN, matrix.shape, [matrix], [], [total])

    def gemm(
        self,
        program: ProgramBuilder,
        a: View,
        b: Matrix,
        formula: Formula,
        reads: Sequence[View],
        writes: Sequence[View],
    ) -> None:
        weights = weights_of(program, b)
        launch_gemm(program, as_words(program, a, 1, weights.arithmetic), weights, formula, reads, writes)

    def recur(self, program: ProgramBuilder, steps: Sequence[RecurrentStep], reverse: bool) -> None:
        packed = [weights_of(program, step.weights).packed(program) for step in steps]
        for number, factor, reads, writes in unroll(program, steps, reverse):
            words = as_words(program, factor, 1, packed[number].arithmetic)
            launch_gemm(program, words, packed[number], steps[number].formula, reads, writes)

    def copy(self, program: ProgramBuilder, source: View, destination: View) -> None:
        dtype = destination.address.dtype
        if dtype == INT32 or (is_half(dtype) and source.address.dtype == dtype):
            carrier = FLOAT32 if dtype == INT32 else np.dtype("int16")  # Moved as these, they keep every bit.
            source, destination = (
                array._replace(address=array.address._replace(dtype=carrier))
                for array in (source, destination)
            )
        if source.address.dtype == destination.address.dtype and (
            sizes := _as_transposes(source, destination)
        ):
            launch_transposes(program, source.address, destination.address, *sizes)
        elif source.address.dtype == destination.address.dtype and is_scattered(source, destination):
            launch_strided_copy(program, source, destination)
        else:
            super().copy(program, source, destination)


def _as_transposes(source: View, destination: View) -> Shape | None:
    """The number, rows and columns of the matrices that a copy transposes, if that is what it does."""
    match merge_axes(destination.shape, [source, destination], keep_last=False):
        case (*batch, columns, rows, 1), strides:
            whole = [rows * columns] * len(batch)
            if strides == [(*whole, 1, columns, 0), (*whole, rows, 1, 0)]:
                return math.prod(batch), rows, columns
    return None


BACKENDS["cpu"] = CpuBackend()
