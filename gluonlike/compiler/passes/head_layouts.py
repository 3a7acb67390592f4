"""Letting fused attention read and write its heads where they lie.

Splitting a projection into heads, and merging them again, is a chain of slices, reshapes and permutations.
Following the strides through that chain replaces its copies, and those of its gradient. Between layers
that compute in bfloat16, it replaces the casts too.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from gluonlike.compiler.passes.editing import new_node, substitute, users
from gluonlike.core.context import Context
from gluonlike.core.dispatch import find_kernel
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.sizes import example_of
from gluonlike.core.types import DType, Shape, is_bfloat16
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.nn.fused_attention import FusedAttention, HeadLayout
from gluonlike.ops.primitives import Broadcast, Narrow, Permute, ViewAs
from gluonlike.ops.tensor.creation import Anchored
from gluonlike.ops.tensor.shape import Reshaping
from gluonlike.ops.tensor.subscript import Subscript

_PLAIN_VIEWS = ViewAs, Reshaping, Subscript, Narrow, Permute, Broadcast, Anchored
"""Other views, such as a loss head, do something to the gradient."""


class Axis(NamedTuple):
    size: int
    stride: int


def are_same(first: Shape, second: Shape) -> bool:
    """Whether these are equal at all sizes. `==` would tie together sizes that agree by chance."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(type(gap := a - b) is int and gap == 0 for a, b in pairs)


def has_kernel(node: Node, ctx: Context) -> bool:
    assert node.op is not None
    return find_kernel(node.op, [value.type for value in node.inputs], ctx) is not None


def plain_view_offset(node: Node) -> int | None:
    is_plain = isinstance(node.op, _PLAIN_VIEWS)
    return node.op.view_offset(*(value.type for value in node.inputs)) if node.op and is_plain else None


def regroup(axes: Iterable[Axis], shape: Shape) -> list[list[Axis]] | None:
    """A reshape without a copy: the axes that make up each size of `shape`, or None if none do."""
    pending: deque[Axis] = deque()
    for axis in axes:
        if pending and are_same((pending[-1].stride,), (axis.size * axis.stride,)):
            pending.append(Axis(pending.pop().size * axis.size, axis.stride))
        elif axis.size != 1:
            pending.append(axis)
    groups: list[list[Axis]] = []
    for wanted in shape:
        groups.append([])
        while wanted != 1:
            size, stride = axis = pending.popleft()
            if (rest := _exact_quotient(wanted, size)) is not None:
                groups[-1].append(axis)
                wanted = rest
            elif (rest := _exact_quotient(size, wanted)) is not None:
                groups[-1].append(Axis(wanted, stride * rest))
                pending.appendleft(Axis(rest, stride))
                break
            else:
                return None
    return groups


def _exact_quotient(dividend: int, divisor: int) -> int | None:
    return dividend // divisor if are_same((dividend // divisor * divisor,), (dividend,)) else None


_Step: TypeAlias = tuple[Op, Shape]
"""A `Permute` or a `Narrow`, and the shape in which it sees its input."""


def _layout_after(steps: Iterable[_Step], size: int, matrices: Shape) -> HeadLayout | None:
    """Where in an array of `size` the `matrices` lie that these steps make of it."""
    if not all(matrices):
        return None
    axes, parts, part = [Axis(size, 1)], None, 0
    for op, shape in steps:
        if isinstance(op, Narrow):
            count, index = (_exact_quotient(each, op.length) for each in (shape[op.axis], op.start))
            if parts or type(count) is not int or type(index) is not int:
                return None
            groups = regroup(axes, (*shape[: op.axis], count, op.length, *shape[op.axis + 1 :]))
            if groups is None or len(parts := groups.pop(op.axis)) != 1:
                return None
            part = index
        elif isinstance(op, Permute) and (groups := regroup(axes, shape)):
            groups = [groups[axis] for axis in op.axes]
        else:
            return None
        axes = [axis for group in groups for axis in group]
    if (groups := regroup(axes, matrices)) is None:
        return None
    batch, length, width, unit = *groups, [Axis(1, 1)]
    if len(length) > 1 or len(width) > 1 or (width and not are_same((width[0].stride,), (1,))):
        return None
    axes = [*(parts or unit), *batch, *(length or unit), *(width or unit)]
    order = sorted(range(len(axes)), key=lambda index: -example_of(axes[index].stride))
    return HeadLayout(tuple(axes[i].size for i in order), tuple(map(order.index, range(len(axes)))), part)


def _steps_of(node: Node) -> list[_Step] | None:
    """What `node` does, if it only moves elements."""
    if (offset := plain_view_offset(node)) is not None:
        before, after = node.inputs[0].type.size, Value(node).type.size
        return [] if are_same((before,), (after,)) else [(Narrow(0, offset, after), (before,))]
    return [(node.op, node.inputs[0].type.shape)] if isinstance(node.op, Permute | Narrow) else None


def _origins(value: Value, matrices: Shape) -> list[tuple[Value, HeadLayout]]:
    """The arrays from which `value` could be read in place, from the earliest to itself."""
    found, steps = [(value, HeadLayout.plain(matrices))], list[_Step]()
    while (earlier := _steps_of(value.node)) is not None:
        value, steps = value.node.inputs[0], earlier + steps
        if layout := _layout_after(steps, value.type.size, matrices):
            found.insert(0, (value, layout))
    return found


def _parts(layout: HeadLayout) -> int:
    return layout.frame[layout.axes[0]]


def _sources(node: Node, op: FusedAttention) -> tuple[list[Value], list[HeadLayout]]:
    """The inputs for the queries, keys and values. Parts share an input only if together they are all of it,
    so that the backward kernel writes each element of its gradient once."""
    options = [
        _origins(value, layout.shape) for value, layout in zip(node.inputs, op.heads[:3], strict=False)
    ]
    claims = defaultdict(list)
    for (value, layout), *_ in options:
        claims[value, layout.frame, layout.axes].append(layout.part)
    sources: list[Value] = []
    layouts: list[HeadLayout] = []
    shared: dict[Value, int] = {}
    for origins in options:
        value, layout = origins[0]
        if _parts(layout) > 1 and sorted(claims[value, layout.frame, layout.axes]) == [
            *range(_parts(layout))
        ]:
            source = shared.setdefault(value, len(sources))
        else:
            value, layout = next(origin for origin in origins if _parts(origin[1]) == 1)
            source = len(sources)
        sources += [value] * (source == len(sources))
        layouts.append(layout._replace(source=source))
    return sources, layouts


def _destination(
    value: Value, plain: HeadLayout, uses: Mapping[Value, Sequence[Node | None]]
) -> tuple[Value, HeadLayout]:
    """The last rearrangement of the result `value` that could be written directly."""
    found, undoing = (value, plain), list[_Step]()
    while len(uses[value]) == 1 and (user := uses[value][0]) and user.inputs[0] == value:
        value = Value(user)
        if isinstance(user.op, Permute):
            undoing.insert(0, (user.op.inverse, value.type.shape))
        elif _steps_of(user) != []:
            break
        if layout := _layout_after(undoing, value.type.size, plain.shape):
            found = value, layout
    return found


def _narrowed(value: Value, uses: Mapping[Value, Sequence[Node | None]]) -> Value | None:
    """The cast to bfloat16 that is the only use of `value`."""
    user = uses[value][0] if len(uses[value]) == 1 else None
    return Value(user) if user and isinstance(user.op, Cast) and is_bfloat16(user.op.dtype) else None


def _before_widening(values: Sequence[Value], dtype: DType) -> list[Value]:
    """What all `values` were cast from, if that is of `dtype`."""
    originals = [value.node.inputs[0] for value in values if isinstance(value.node.op, Cast)]
    return originals if [each.type.dtype for each in originals] == [dtype] * len(values) else []


def absorb_head_layouts(graph: Graph, ctx: Context) -> Graph:
    fused = [
        (node, node.op) for node in graph.nodes if isinstance(node.op, FusedAttention) and node.op.is_plain
    ]
    uses, replacements = users(graph) if fused else {}, {}
    for node, op in fused:
        sources, layouts = _sources(node, op)
        result, layout = _destination(Value(node), op.heads[3], uses)
        strided = FusedAttention(
            (*layouts, layout), result.type.shape, op.logits, op.weights, op.masks, op.dropout
        )
        narrow_result = _narrowed(result, uses)
        if narrow_result and (narrow_sources := _before_widening(sources, narrow_result.type.dtype)):
            new = new_node(strided, [*narrow_sources, *node.inputs[3:]], node.name)
            if has_kernel(new, ctx):
                replacements[narrow_result] = Value(new)
                continue
        if has_kernel(new := new_node(strided, [*sources, *node.inputs[3:]], node.name), ctx):
            replacements[result] = Value(new)
    return substitute(graph, replacements)
