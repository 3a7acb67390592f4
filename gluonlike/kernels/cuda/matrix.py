"""GEMM through cuBLAS, called directly or else by CuPy. It accumulates float16 in float32."""

import itertools
import math
from collections.abc import Sequence

from gluonlike.core.types import FLOAT16, FLOAT32, Array, DType
from gluonlike.kernels.cuda import cublas
from gluonlike.kernels.cuda.device import cupy
from gluonlike.kernels.cuda.fast_paths import Case, fast_path
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.kernels.registry import WITH_ADDEND, implements
from gluonlike.kernels.view import View
from gluonlike.ops.math.matrix import MatMul


def launch_matmul(program: ProgramBuilder, a: View, b: View, out: View) -> None:
    """Matrices, or equal batches of them."""
    fits = out.address.dtype in cublas.DATA_TYPES and max(*a.shape, *b.shape) <= cublas.LARGEST_SIZE
    (_by_cublas if fits and CUBLAS.is_on() else _by_cupy)(program, a, b, out)


@fast_path("cublas", requires=cublas.LIBRARY.version)
def CUBLAS(case: Case, fast: bool) -> None:
    def factors(batch: int, rows: int, columns: int, dtype: DType) -> tuple[View, View]:
        transposed = case.random(batch, columns, rows, dtype=dtype).permute((0, 2, 1))
        return case.random(batch, rows, columns, dtype=dtype), transposed

    dtypes: list[DType] = [FLOAT32, FLOAT16]
    for dtype, batch in itertools.product(dtypes, (1, 3)):
        for a, b in itertools.product(factors(batch, 24, 40, dtype), factors(batch, 40, 16, dtype)):
            (_by_cublas if fast else _by_cupy)(case.program, a, b, case.result(batch, 24, 16, dtype=dtype))


def _by_cublas(program: ProgramBuilder, a: View, b: View, out: View) -> None:
    def dense_like(view: View) -> View:
        return View.of(program.scratch(view.type.size, view.address.dtype), view.type)

    def readable(view: View) -> View:
        if cublas.storage_of(view):
            return view
        program.backend.copy(program, view, copy := dense_like(view))
        return copy

    storage = cublas.storage_of(out)
    target = out if storage and storage.operation == cublas.Option.OP_N else dense_like(out)
    cublas.launch_gemm(program, readable(a), readable(b), target)
    if target is not out:
        program.backend.copy(program, target, out)


def _by_cupy(program: ProgramBuilder, a: View, b: View, out: View) -> None:
    if len(out.shape) == 3 and out.shape[0] == 1:  # CuPy copies all but plain matrices.
        a, b, out = a.at(0), b.at(0), out.at(0)
    program.call(HostCall(_multiply, [a, b, out]))


def _multiply(a: Array, b: Array, out: Array) -> None:
    if out.flags.c_contiguous:
        cupy().matmul(a, b, out=out)
    else:
        out[...] = cupy().matmul(a, b)


@implements(MatMul, on="gpu")
def bind_matrix_product(
    program: ProgramBuilder, op: MatMul, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    a, b, out = (x.reshape(math.prod(x.type.shape[:-2]), *x.type.shape[-2:]) for x in (*inputs[:2], *outputs))
    launch_matmul(
        program,
        a.permute((0, 2, 1)) if op.transpose_a else a,
        b.permute((0, 2, 1)) if op.transpose_b else b,
        out,
    )
    for bias in inputs[2:]:
        program.backend.loop(program, WITH_ADDEND, out.shape, [out, bias], [out])
