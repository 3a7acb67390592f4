"""GEMM through cuBLAS, which accumulates float16 in float32."""

import math
from collections.abc import Sequence

from gluonlike.core.types import Array
from gluonlike.kernels.cuda.program import call_on_strided, cupy
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import WITH_ADDEND, implements
from gluonlike.kernels.view import View
from gluonlike.ops.math.matrix import MatMul


def launch_matmul(program: ProgramBuilder, a: View, b: View, out: View) -> None:
    """Matrices, or equal batches of them."""
    if len(out.shape) == 3 and out.shape[0] == 1:  # Only plain matrices reach cuBLAS without a copy.
        a, b, out = a.at(0), b.at(0), out.at(0)
    call_on_strided(program, _multiply, a, b, out)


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
