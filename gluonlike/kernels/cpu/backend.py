"""The CPU back end."""

import math
from collections.abc import Sequence

from gluonlike.core.memory import allocate
from gluonlike.core.types import FLOAT32, INT32, UINT8, Array, Shape
from gluonlike.kernels.backend import BACKENDS, Backend, Matrix, RecurrentStep, unroll
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.matmul import launch_gemm
from gluonlike.kernels.cpu.gemm.packing import Weights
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


class CpuBackend(Backend):
    name = "cpu"
    dtypes = (FLOAT32,)
    movable_dtypes = FLOAT32, INT32, UINT8
    has_epilogues = has_loops = True

    allocate = staticmethod(allocate)
    windows = staticmethod(launch_windows)
    route_to_maxima = staticmethod(launch_routing)

    def link(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> Program:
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
        launch_gemm(program, a, Weights(*b), formula, reads, writes)

    def recur(self, program: ProgramBuilder, steps: Sequence[RecurrentStep], reverse: bool) -> None:
        packed = [Weights(*step.weights).packed(program) for step in steps]
        for number, factor, reads, writes in unroll(program, steps, reverse):
            launch_gemm(program, factor, packed[number], steps[number].formula, reads, writes)

    def copy(self, program: ProgramBuilder, source: View, destination: View) -> None:
        if destination.address.dtype == INT32:  # Moved as floats, they keep every bit.
            source, destination = (
                array._replace(address=array.address._replace(dtype=FLOAT32))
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
