"""Which operators can be part of a generated loop, and as what formula."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT16, FLOAT32, ArrayType, DType
from gluonlike.kernels.expression import FUNCTIONS, functions_in
from gluonlike.ops.elementwise import Elementwise, RowWise
from gluonlike.ops.magnitudes import MeanOver, row_mean
from gluonlike.ops.primitives import Broadcast, Fill, SumOver
from gluonlike.ops.quantized.primitives import Decode

_GENERATED = FLOAT32, FLOAT16
"""What some back end generates code for."""

LONGEST_SUMMED_ROW = 1 << 16
"""Longer sums are split, for accuracy and for threads, and so do not fuse."""


def formula_for(
    op: Op, types: Sequence[ArrayType], dtypes: Collection[DType] = _GENERATED
) -> Callable[..., Any] | None:
    """`formula(m, *inputs)`, if a kernel can be generated from it for inputs of these types."""
    if isinstance(op, Decode):
        types = op.result_types(types)
    if any(type.dtype not in dtypes or not type.size or not type.ndim for type in types):
        return None
    if isinstance(op, Elementwise | RowWise):
        return op.formula if functions_in(op, len(types)) <= FUNCTIONS else None
    if isinstance(op, Broadcast):
        return (lambda m, x: x) if all(op.shape) else None
    if isinstance(op, Fill):
        return (lambda m: m.constant(op.value)) if op.dtype in dtypes and op.shape and all(op.shape) else None
    if (
        isinstance(op, SumOver | MeanOver)
        and op.axes == (types[0].ndim - 1,)
        and types[0].shape[-1] <= LONGEST_SUMMED_ROW
    ):
        count = types[0].shape[-1]
        return lambda m, x: m.row_sum(x) if isinstance(op, SumOver) else row_mean(m, x, count)
    return None


def sums_columns(op: Op | None, types: Sequence[ArrayType]) -> bool:
    """Whether this is a sum over all axes but the last, which a loop can keep as it goes."""
    if not isinstance(op, SumOver) or not types[0].size:
        return False
    return types[0].ndim - 1 not in op.axes and op.infer(types[0]).size == types[0].shape[-1] < types[0].size


def needs_whole_rows(op: Op | None) -> bool:
    """Whether a fusible operator loops over the rows of its first input, rather than over its result."""
    return isinstance(op, RowWise | SumOver | MeanOver)
