"""Sparse dispatch: an operator runs by its sparse rule, or else falls back to dense copies.

A rule takes the operator and its inputs, and returns None where it does not apply.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse import parts, products, reductions
from gluonlike.array.sparse.arrays import CSRNDArray, RowSparseNDArray
from gluonlike.array.sparse.base import BaseSparseNDArray, dense, dense_copies, stored_values
from gluonlike.array.sparse.rows import distinct_rows, only_rows, read_rows, rows_of
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import require_device, run_reference
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import state
from gluonlike.core.tape import OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import INT64, ArrayType
from gluonlike.ops.primitives import filled
from gluonlike.ops.tensor.gather import clipped, id_range

Rule = Callable[..., Any]

_RULES: dict[type[Op], tuple[Rule, bool]] = {}

_KEEPING_ZERO = """abs arcsin arcsinh arctan arctanh cbrt ceil degrees expm1 fix floor log1p negative
radians relu rint round sign sin sinh sqrt square tan tanh trunc Cast identity BlockGrad _duplicate"""


def apply(op: Op, inputs: Sequence[Any]) -> Any:
    if type(op) not in _RULES or not all(isinstance(operand, Tensor) for operand in inputs):
        return _on_dense_copies(op, inputs)
    require_device(op.name, inputs, inputs[0]._ctx)
    op.result_types([operand.type for operand in inputs])
    shortcut, records = _RULES[type(op)]
    result = shortcut(op, *inputs)
    if result is None:
        return _on_dense_copies(op, inputs)
    if not records and state.recording and any_tracked(inputs):
        result._link = _on_dense_copies(op, inputs)._link
    return result


def _on_dense_copies(op: Op, inputs: Sequence[Any]) -> Any:
    with dense_copies(inputs) as copies:
        return op(*copies)


def rule(names: str, records: bool = False) -> Callable[[Rule], Rule]:
    """Unless a rule `records` its own work, gradients come from applying the operator to dense copies too."""

    def register(shortcut: Rule) -> Rule:
        _RULES.update({REGISTRY[name]: (shortcut, records) for name in names.split()})
        return shortcut

    return register


@rule(_KEEPING_ZERO)
def _on_values(op: Op, data: BaseSparseNDArray) -> Any:
    values = op(data._values)
    return data._with_values(values.copy() if values._storage is data._values._storage else values)


@rule("_mul_scalar _div_scalar _plus_scalar _minus_scalar clip")
def _on_values_if_zero_stays(op: Op, data: BaseSparseNDArray) -> Any:
    zero = np.zeros(1, data.dtype)
    (image,) = run_reference(op, np, [zero], [data.type.with_shape(1)])
    return _on_values(op, data) if image == 0 else None


@rule("zeros_like")
def _nothing_stored(op: Op, data: BaseSparseNDArray) -> Any:
    return data._zeros(op.result_types([data.type])[0], data._ctx)


@rule("cast_storage", records=True)
def _converted(op: Any, data: BaseSparseNDArray) -> Any:
    return data._stored_as(op.stype)


@rule("broadcast_add broadcast_sub elemwise_add elemwise_sub add_n")
def _on_union(op: Op, *terms: Any) -> Any:
    if not _are_alike(terms):
        return None
    first, xp = terms[0], array_namespace(terms[0]._ctx)
    with activated(first._ctx):
        positions = xp.unique(xp.concatenate([term._positions for term in terms]))
    return first._of(first.shape, positions, op(*(term._values_at(positions) for term in terms)))


@rule("broadcast_mul elemwise_mul")
def _multiplied(op: Op, lhs: Any, rhs: Any) -> Any:
    if _are_alike([lhs, rhs]):
        return _on_union(op, lhs, rhs)
    if op.name == "elemwise_mul" and not lhs._is_sparse:
        lhs, rhs = rhs, lhs
    return _scaled(op, lhs, rhs)


@rule("broadcast_div")
def _divided(op: Op, lhs: Any, rhs: Any) -> Any:
    return None if lhs.shape == rhs.shape else _scaled(op, lhs, rhs)


def _scaled(op: Op, data: Any, factors: Any) -> Any:
    if factors._is_sparse or np.broadcast_shapes(data.shape, factors.shape) != data.shape:
        return None
    with activated(data._ctx):
        picked = array_namespace(data._ctx).broadcast_to(factors._array, data.shape)[data._coordinates()]
    return data._with_values(op(data._values, data._wrap(picked, copy=True)))


def _are_alike(arrays: Sequence[Any]) -> bool:
    return len({(type(array), array.type) for array in arrays}) == 1


@rule("multi_sum_sq all_finite multi_all_finite")
def _ignoring_zeros(op: Op, *arrays: NDArray) -> Any:
    return op(*(stored_values(array)._alias() for array in arrays))


rule(reductions.NAMES)(reductions.reduce)


@rule("shape_array size_array")
def _measured(op: Op, data: BaseSparseNDArray) -> Any:
    return data._constant(data.shape if op.name == "shape_array" else [data.size], INT64)


@rule("_contrib_getnnz")
def _counted(op: Any, data: BaseSparseNDArray) -> Any:
    if not isinstance(data, CSRNDArray):
        return None
    ones = data._with_values(filled(data, 1, ArrayType(data._values.shape, INT64)))
    return ones.sum(axis=op.axis)


@rule("_sparse_retain")
def _retained(op: Op, data: Any, indices: Any) -> Any:
    return read_rows(data, distinct_rows(indices, len(data))) if isinstance(data, RowSparseNDArray) else None


rule("_subscript _gather")(parts.subscripted)
rule("slice")(parts.sliced)
rule("slice_axis")(parts.sliced_on_axis)
rule("take")(parts.taken)
rule("pick", records=True)(parts.picked)
rule("_take_along")(parts.taken_along)
rule("diag")(parts.diagonal)
rule("transpose SwapAxis")(parts.transposed)


@rule("Concat")
def _stacked(op: Any, *blocks: Any) -> Any:
    if op.dim % 2 or not all(isinstance(block, CSRNDArray) for block in blocks):
        return None
    first, xp = blocks[0], array_namespace(blocks[0]._ctx)
    starts = np.cumsum([0, *(block.size for block in blocks[:-1])]).tolist()
    with activated(first._ctx):
        positions = xp.concatenate([block._positions + at for block, at in zip(blocks, starts, strict=True)])
        values = xp.concatenate([block._values._array for block in blocks])
    return first._of((sum(map(len, blocks)), first.shape[1]), positions, first._wrap(values))


@rule("Embedding _contrib_SparseEmbedding", records=True)
def _expanded(op: Op, data: NDArray, weight: NDArray) -> Any:
    return op.expand(dense(data), weight)


@rule("_take_rows", records=True)
def _looked_up(op: Op, table: Any, indices: NDArray) -> Any:
    if not table._is_sparse:
        return None
    with activated(table._ctx):
        id_range(len(table), indices.type.dtype).check(indices._array)
        rows = clipped(array_namespace(table._ctx), indices._array, len(table))
        result = dense(table._rows(rows)) if isinstance(table, CSRNDArray) else table._values_at(rows)
    if state.recording and any_tracked([table]):
        OperatorEntry(op, [table, indices], [result])
    return result


rule("dot", records=True)(products.dot)
rule("FullyConnected", records=True)(products.fully_connected)


@rule(
    "sgd_update sgd_mom_update mp_sgd_update mp_sgd_mom_update adam_update ftrl_update "
    "_sparse_adagrad_update _contrib_group_adagrad_update",
    records=True,
)
def _lazily_updated(op: Op, weight: NDArray, grad: NDArray, *states: NDArray) -> Any:
    is_lazy = weight._is_sparse if op.name == "ftrl_update" else getattr(op, "lazy_update", True)
    if not is_lazy or not isinstance(grad, RowSparseNDArray):
        return None
    result = weight.detach().copy()
    with only_rows([result, *states], rows_of(grad)) as (rows, *state_rows):
        rows._write(op(rows, grad._values, *state_rows)._array)
    return result
