"""Recognising attention that is written by hand: a product, masks, a softmax, dropout and a product.

The operators that make a mask move into the kernel too, so that one made from positions or lengths is never
stored.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from gluonlike.compiler.passes.editing import call, new_node, substitute
from gluonlike.compiler.passes.head_layouts import Axis, are_same, has_kernel, plain_view_offset, regroup
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import FLOAT32, DType, Shape
from gluonlike.kernels.expression import formula_for
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math import binary
from gluonlike.ops.math.casting import Cast, largest_exact_integer
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.math.selection import Keep, Select
from gluonlike.ops.nn.dropout import SeededDropout
from gluonlike.ops.nn.fused_attention import (
    SCALINGS,
    SCORES,
    SELECTIONS,
    SHIFTS,
    Call,
    FusedAttention,
    MaskLayout,
    Tree,
    linear_part,
)
from gluonlike.ops.nn.softmax import RowSoftmax
from gluonlike.ops.primitives import Broadcast, Fill, Permute
from gluonlike.ops.tensor.creation import Arange

_LONGEST_PATH = 16
_DEEPEST_MASK = 6

_TESTS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or".split()  # noqa: SIM905
_OF_ARRAYS = {f"{prefix}_{test}" for test in _TESTS for prefix in ("", "broadcast")}
_WITH_SCALAR = {f"_{test}_scalar" for test in _TESTS}

_Path: TypeAlias = list[tuple[Node, int]]
"""The nodes that the scores pass through in turn, and as which input."""


def fuse_attention(graph: Graph, ctx: Context) -> Graph:
    if not any(isinstance(node.op, RowSoftmax) for node in graph.nodes):
        return graph
    uses = Counter([*graph.outputs, *(value for node in graph.nodes for value in _read_by(node))])
    replacements: dict[Value, Value] = {}
    for node in graph.nodes:
        if _is_product(node) and (fused := _match(node, uses)) and has_kernel(fused, ctx):
            replacements[Value(node)] = _cast(Value(fused), Value(node).type.dtype)
        elif isinstance(node.op, Cast) and node.op.dtype == FLOAT32 and node.inputs[0] in replacements:
            replacements[Value(node)] = _in_float32(replacements[node.inputs[0]])
    return substitute(graph, replacements)


def _read_by(node: Node) -> Sequence[Value]:
    """A view such as `reshape_like` needs only the types of its other inputs."""
    return node.inputs if plain_view_offset(node) is None else node.inputs[:1]


def _is_product(node: Node) -> bool:
    return isinstance(node.op, MatMul) and not node.op.has_bias and _fits_float32(Value(node))


def _fits_float32(value: Value) -> bool:
    return value.type.is_float and value.type.dtype.itemsize <= FLOAT32.itemsize


def _cast(value: Value, dtype: DType) -> Value:
    return value if value.type.dtype == dtype else call(Cast(dtype), value)


def _in_float32(value: Value) -> Value:
    """Mixed precision puts casts around each product. The kernel computes in float32, and needs none."""
    is_narrowed = isinstance(value.node.op, Cast) and value.node.inputs[0].type.dtype == FLOAT32
    return value.node.inputs[0] if is_narrowed else _cast(value, FLOAT32)


def _match(last: Node, uses: Mapping[Value, int]) -> Node | None:
    """The fused attention whose second product is `last`, if there is one."""
    assert isinstance(last.op, MatMul)
    after = _trace(last.inputs[0], lambda node: isinstance(node.op, RowSoftmax), _linear_inputs, uses)
    before = after and _trace(after[0].inputs[0], _is_product, _affine_inputs, uses)
    if not after or not before or last.op.transpose_a:
        return None
    dropouts = [(node.op.p, node.inputs[1]) for node, _ in after[1] if isinstance(node.op, SeededDropout)]
    if len(dropouts) > 1:
        return None
    first, masks = before[0], _Masks()
    if not all(value.type.size for value in (*first.inputs, *last.inputs)):
        return None
    logits: Tree = SCORES
    assert isinstance(first.op, MatMul)
    factors = []
    for factor in first.inputs:
        while (op := factor.node.op) and op.name in ("_mul_scalar", "_div_scalar"):
            factor, logits = factor.node.inputs[0], Call(op, (logits,))
        factors.append(_in_float32(factor))
    flips = first.op.transpose_a, not first.op.transpose_b, last.op.transpose_b
    matrices = [
        _transposed(x) if flip else x
        for x, flip in zip([*factors, _in_float32(last.inputs[1])], flips, strict=True)
    ]
    op = FusedAttention.of(
        [each.type.shape for each in matrices],
        Value(last).type.shape,
        logits=masks.along(before[1], logits),
        weights=linear_part(masks.along(after[1], SCORES)),
        masks=tuple(masks.layouts),
        dropout=dropouts[0][0] if dropouts else 0.0,
    )
    return new_node(op, [*matrices, *masks.values, *(seed for _, seed in dropouts)], last.name)


def _transposed(value: Value) -> Value:
    last = value.type.ndim - 1
    return call(Permute((*range(last - 1), last, last - 1)), value)


def _trace(
    value: Value,
    is_start: Callable[[Node], bool],
    inputs_of: Callable[[Node], Sequence[int]],
    uses: Mapping[Value, int],
    steps: int = _LONGEST_PATH,
) -> tuple[Node, _Path] | None:
    """A node that `value` comes from, by a path on which the matrices stay whole and have no other use."""
    node = value.node
    if node.op is None or uses[value] != 1 or not steps:
        return None
    if is_start(node):
        return node, []
    if plain_view_offset(node) is not None or (isinstance(node.op, Cast) and _fits_float32(node.inputs[0])):
        places: Sequence[int] = (0,)
    else:  # In 16 bits, a mask of -1e9 would be another number.
        places = inputs_of(node) if value.type.dtype == FLOAT32 else ()
    for place in places:
        is_whole = _has_same_matrices(node.inputs[place], value)
        if is_whole and (found := _trace(node.inputs[place], is_start, inputs_of, uses, steps - 1)):
            return found[0], [*found[1], (node, place)]
    return None


def _affine_inputs(node: Node) -> Sequence[int]:
    assert node.op is not None
    return (SHIFTS | SCALINGS | SELECTIONS).get(node.op.name, ())


def _linear_inputs(node: Node) -> Sequence[int]:
    match node.op:
        case Keep(otherwise=otherwise):
            return (1,) if otherwise == 0 else ()
        case Select():
            return [place for place in (1, 2) if _is_zeros(node.inputs[3 - place])]
        case SeededDropout():
            return (0,)
    return SCALINGS.get(node.op.name, ()) if node.op else ()


def _matrix(shape: Shape) -> Shape:
    return (1, 1, *shape)[-2:]


def _has_same_matrices(first: Value, second: Value) -> bool:
    return are_same(*((each.type.size, *_matrix(each.type.shape)) for each in (first, second)))


def _before_views(value: Value) -> Value:
    while plain_view_offset(value.node) is not None or isinstance(value.node.op, Broadcast):
        value = value.node.inputs[0]
    return value


def _is_zeros(value: Value) -> bool:
    op = _before_views(value).node.op
    return isinstance(op, Fill) and op.value == 0


class _Masks:
    """Turns what the scores are combined with into expressions, and collects the arrays that those read.

    A value's place in the batch is a list of `Axis`: the digits of a matrix's number along which it varies.
    """

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.layouts: list[MaskLayout] = []
        self._numbers: dict[tuple[Value, MaskLayout], int] = {}

    def along(self, path: _Path, tree: Tree) -> Tree:
        """`tree`, followed by the operators on `path`."""
        for node, place in path:
            if isinstance(node.op, Elementwise):
                self._count = math.prod(Value(node).type.shape[:-2])
                arguments = zip(node.inputs, _input_places(node, [Axis(self._count, 1)]), strict=True)
                trees = (tree if n == place else self._tree(*each) for n, each in enumerate(arguments))
                tree = Call(node.op, tuple(trees))
        return tree

    def _tree(self, value: Value, digits: list[Axis], depth: int = _DEEPEST_MASK) -> Tree:
        """An expression for `value` as float32."""
        node, op = value.node, value.node.op
        if isinstance(op, Fill):
            return self._leaf(call(Fill((1,), op.value, op.dtype)), [])
        if op is None or 1 in _matrix(value.type.shape):
            return self._leaf(value, digits)
        is_reshape = plain_view_offset(node) is not None and _has_same_matrices(node.inputs[0], value)
        if is_reshape or (isinstance(op, Cast) and (op.dtype == FLOAT32 or _is_flag(node.inputs[0]))):
            return self._tree(node.inputs[0], digits, depth)
        if isinstance(op, Broadcast) and (places := list(_input_places(node, digits))):
            return self._tree(node.inputs[0], places[0], depth)
        if depth and _is_same_in_float32(node) and (places := list(_input_places(node, digits))):
            return Call(
                op, tuple(self._tree(*each, depth - 1) for each in zip(node.inputs, places, strict=True))
            )
        return self._leaf(value, digits)

    def _leaf(self, value: Value, digits: list[Axis]) -> int:
        axes: list[tuple[int, int]] = []
        remaining = self._count
        for size, stride in digits:
            axes += (1, remaining // (size * stride)), (size, size)
            remaining = stride
        axes = [
            (own, whole) for own, whole in (*axes, (1, remaining)) if type(whole) is not int or whole != 1
        ]
        shape = *(own for own, _ in axes), *_matrix(value.type.shape)
        layout = MaskLayout(shape, tuple(whole for _, whole in axes))
        if (value, layout) not in self._numbers:
            self._numbers[value, layout] = len(self.values)
            self.values.append(_cast(value, FLOAT32))
            self.layouts.append(layout)
        return self._numbers[value, layout]


def _input_places(node: Node, digits: list[Axis]) -> Iterator[list[Axis]]:
    """The digits of each input that `node` broadcasts, given its own. Nothing if they do not line up."""
    batch = Value(node).type.shape[:-2]
    if (groups := regroup(digits, batch)) is not None:
        for value in node.inputs:
            sizes = (*[1] * len(batch), *value.type.shape[:-2])[len(value.type.shape[:-2]) :]
            yield [axis for group, size in zip(groups, sizes, strict=True) if size != 1 for axis in group]


def _is_same_in_float32(node: Node) -> bool:
    """Whether a kernel can compute `node` from its inputs as float32."""
    op, types = node.op, [value.type for value in node.inputs]
    if not isinstance(op, Elementwise) or len(node.outputs) > 1:
        return False
    if all(type.dtype == FLOAT32 for type in types):
        return formula_for(op, types) is not None and Value(node).type.dtype == FLOAT32
    if op.name in _WITH_SCALAR:
        return isinstance(op, binary.WithScalar) and op.scalar in (0, 1) and _is_flag(node.inputs[0])
    # Rounding an integer cannot move it past one that float32 holds with room to spare.
    are_whole = not any(type.is_float for type in types)
    return op.name in _OF_ARRAYS and are_whole and any(_is_flag(x) or _is_positions(x) for x in node.inputs)


def _is_flag(value: Value) -> bool:
    """Whether each element is 0 or 1."""
    node = _before_views(value).node
    if isinstance(node.op, Cast) and _is_flag(node.inputs[0]):
        return True
    return value.type.dtype == bool or (node.op is not None and node.op.name in _OF_ARRAYS | _WITH_SCALAR)


def _is_positions(value: Value) -> bool:
    op, limit = _before_views(value).node.op, largest_exact_integer(FLOAT32)
    return isinstance(op, Arange) and all(-limit < end < limit for end in (op.start, op.stop or 0))
