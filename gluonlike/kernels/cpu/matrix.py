"""The kernel for `MatMul`."""

import math
from collections.abc import Sequence

from gluonlike.kernels.binding import implements
from gluonlike.kernels.cpu.panels import Weights
from gluonlike.kernels.cpu.product import launch_product
from gluonlike.kernels.jit.program import ProgramBuilder
from gluonlike.kernels.producers import PLAIN, PRODUCERS, WITH_ADDEND, Epilogue
from gluonlike.kernels.strided import View
from gluonlike.ops.matrix import MatMul


def _factors(op: MatMul, a: View, b: View, item: int = 0, gates: int = 1) -> tuple[View, Weights]:
    """The two matrices of one item of the batch."""
    rows, columns, depth = op.sizes(a.type, b.type)
    left = View(a.address + item * rows * depth, (rows, depth), (1, rows) if op.transpose_a else (depth, 1))
    return left, Weights(b.address + item * depth * columns, depth, columns // gates, op.transpose_b, gates)


@implements(MatMul, on="cpu", eager_from=1 << 12)
def bind_matrix_product(
    program: ProgramBuilder, op: MatMul, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (a, b, *bias), (out,) = inputs, outputs
    batch = math.prod(out.type.shape[:-2])
    results = out.reshape(batch, *out.type.shape[-2:])
    for item in range(batch):
        epilogue = WITH_ADDEND if bias else PLAIN
        launch_product(program, *_factors(op, a, b, item), epilogue, bias, [results.at(item)])


def _launch_fused(program: ProgramBuilder, op: MatMul, inputs: Sequence[View], epilogue: Epilogue) -> None:
    """One matrix, whose bias is left to the epilogue."""
    a, b = inputs[:2]
    gates = op.sizes(a.type, b.type)[1] // epilogue.domain[-1]
    launch_product(program, *_factors(op, a, b, gates=gates), epilogue.formula, *epilogue.matrices())


PRODUCERS[MatMul] = _launch_fused
