"""Passes that remove work: duplicates, constants and chains of views."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.compiler.passes.editing import call, rewrite
from gluonlike.core.dispatch import run_reference
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.sizes import is_symbolic
from gluonlike.core.types import Array
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.primitives import Broadcast, Fill, Join, Narrow, Permute, ViewAs
from gluonlike.ops.synthetic import Constant, HashableArray, Unstack
from gluonlike.ops.tensor.creation import Anchored

_LARGEST_CONSTANT = 1 << 16
"""Every plan holds its own constants, so larger values are computed on each call instead."""


def merge_duplicates(graph: Graph) -> Graph:
    """Compute each expression once. Randomness comes in as inputs, so this is safe for every operator."""
    seen: dict[Any, Node] = {}

    def merge(node: Node) -> Sequence[Value] | None:
        first = seen.setdefault((node.op, node.inputs), node)
        return None if first is node else first.outputs

    return rewrite(graph, merge)


def fold_constants(graph: Graph) -> Graph:
    """Compute now what depends on no input."""

    def fold(node: Node) -> Sequence[Value] | None:
        op, sources = node.op, [value.node.op for value in node.inputs]
        assert op is not None
        if isinstance(op, Anchored):  # The plan has already noted what its outputs depend on.
            return node.inputs[:1]
        if isinstance(op, Fill | Constant) or not all(
            isinstance(source, Fill | Constant) for source in sources
        ):
            return None
        types = [value.type for value in node.outputs]
        offset = op.view_offset(*(value.type for value in node.inputs))
        if isinstance(first := next(iter(sources), None), Fill):
            if offset is not None or isinstance(op, Narrow | Broadcast | Permute):
                return [call(Fill(types[0].shape, first.value, first.dtype))]
            if isinstance(op, Elementwise) and _are_plain_fills(sources) and not is_symbolic(op):
                elements = [_array_of(value, shape=(1,)) for value in node.inputs]
                results = run_reference(op, np, elements, [type.with_shape(1) for type in types])
                return [
                    call(Fill(t.shape, result.item(), t.dtype))
                    for t, result in zip(types, results, strict=True)
                ]
        if op.is_composite or is_symbolic((op, types, sources)):
            return None
        if max(value.type.size for value in (*node.inputs, *node.outputs)) > _LARGEST_CONSTANT:
            return None
        arrays = [_array_of(value) for value in node.inputs]
        if offset is not None:
            results = [arrays[0].reshape(-1)[offset : offset + types[0].size].reshape(types[0].shape)]
        else:
            results = run_reference(op, np, arrays, types)
        return [call(Constant(HashableArray(result))) for result in results]

    return rewrite(graph, fold)


def _are_plain_fills(ops: Sequence[Op | None]) -> bool:
    return all(isinstance(op, Fill) and not is_symbolic(op.value) for op in ops)


def _array_of(value: Value, shape: tuple[int, ...] | None = None) -> Array:
    op = value.node.op
    if isinstance(op, Fill):
        op = Fill(shape or op.shape, op.value, op.dtype)
    assert op is not None
    return run_reference(op, np, (), op.result_types(()))[0]


def simplify_views(graph: Graph) -> Graph:
    """Make each chain of views one `ViewAs` or none, and see through a join of adjacent views.

    Some views stop gradients, so this runs only after differentiation.
    """

    def simplify(node: Node) -> Sequence[Value] | None:
        assert node.op is not None
        if isinstance(node.op, Unstack):
            sizes = (0, *(value.type.size for value in node.outputs))
            return [
                call(ViewAs(value.type.shape, start), node.inputs[0])
                for value, start in zip(node.outputs, itertools.accumulate(sizes), strict=False)
            ]
        offset = node.op.view_offset(*(value.type for value in node.inputs))
        if offset is None and not _joins_adjacent_views(node):
            return None
        (source, start), shape = viewed(node.inputs[0]), Value(node).type.shape
        return [source if source.type.shape == shape else call(ViewAs(shape, start + (offset or 0)), source)]

    return rewrite(graph, simplify)


def viewed(value: Value) -> tuple[Value, int]:
    """What `value` is a `ViewAs` of and where it starts, or else itself."""
    op = value.node.op
    return (value.node.inputs[0], op.offset) if isinstance(op, ViewAs) else (value, 0)


def _joins_adjacent_views(node: Node) -> bool:
    if not isinstance(node.op, Join) or any(size != 1 for size in Value(node).type.shape[: node.op.axis]):
        return False
    source, position = viewed(node.inputs[0])
    for part in node.inputs:
        if viewed(part) != (source, position):
            return False
        position += part.type.size
    return True
