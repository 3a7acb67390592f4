"""The kernel for `MatMul`."""

import math
from collections.abc import Sequence

from gluonlike.kernels.cpu.binding import implements
from gluonlike.kernels.cpu.panels import Weights
from gluonlike.kernels.cpu.product import launch_product
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.expression import record
from gluonlike.kernels.jit.program import Located, ProgramBuilder
from gluonlike.ops.matrix import MatMul

PLAIN = record(lambda m, product: product, inputs=1)
WITH_ADDEND = record(lambda m, product, addend: product + addend, inputs=2)


def factors(op: MatMul, a: Located, b: Located, item: int = 0, gates: int = 1) -> tuple[Strided, Weights]:
    """The two matrices of one item of the batch."""
    rows, columns, depth = op.sizes(a.type, b.type)
    left = Strided(
        a.address + item * rows * depth, (rows, depth), (1, rows) if op.transpose_a else (depth, 1)
    )
    return left, Weights(b.address + item * depth * columns, depth, columns // gates, op.transpose_b, gates)


@implements(MatMul, eager_from=1 << 12)
def bind_matrix_product(
    program: ProgramBuilder, op: MatMul, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    (a, b, *bias), (out,) = inputs, outputs
    batch = math.prod(out.type.shape[:-2])
    results = Strided.of(out, (batch, *out.type.shape[-2:]))
    for item in range(batch):
        epilogue = WITH_ADDEND if bias else PLAIN
        launch_product(
            program, *factors(op, a, b, item), epilogue, list(map(Strided.of, bias)), [results.at(item)]
        )
