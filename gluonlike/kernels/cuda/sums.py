"""Sums that no fused loop has taken: along the last axis, or over all the others."""

from collections.abc import Sequence

from gluonlike.kernels.common.elementwise import bind_elementwise, has_formula
from gluonlike.kernels.expression import sums_columns
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, implements
from gluonlike.kernels.view import View
from gluonlike.ops.primitives import SumOver

implements(SumOver, on="gpu", when=has_formula)(bind_elementwise)


@implements(
    SumOver,
    on="gpu",
    when=lambda op, types, backend: types[0].dtype in backend.dtypes and sums_columns(op, types),
)
def bind_column_sums(
    program: ProgramBuilder, op: SumOver, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    program.backend.loop(program, PLAIN, inputs[0].shape, inputs, [], [outputs[0].address])
