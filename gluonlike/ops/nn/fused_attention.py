"""Attention as one operator, which a kernel computes without storing the scores (FlashAttention).

Masks are small expressions over the scores, as in FlexAttention, so one kernel serves every way of
writing them, and gives what the separate operators would.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import INT64, ArrayType, DType, Shape
from gluonlike.ops.checks import broadcast_shapes
from gluonlike.ops.math.binary import SameShape
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.math.selection import Keep, Select
from gluonlike.ops.nn.dropout import SeededDropout
from gluonlike.ops.nn.softmax import RowSoftmax
from gluonlike.ops.primitives import Broadcast, Narrow, Permute, sum_to, view
from gluonlike.ops.pullback import pullback


class Call(NamedTuple):
    op: Op
    arguments: tuple["Tree", ...]


Tree: TypeAlias = Call | int
"""An expression of elementwise operators. A leaf is the number of a mask, or `SCORES`."""
SCORES = -1

SHIFTS = {
    **dict.fromkeys(("_copy", "_plus_scalar", "_minus_scalar", "broadcast_sub", "elemwise_sub"), (0,)),
    **dict.fromkeys(("broadcast_add", "elemwise_add"), (0, 1)),
}
SCALINGS = {
    **dict.fromkeys(("_copy", "_mul_scalar", "_div_scalar", "broadcast_div", "elemwise_div"), (0,)),
    **dict.fromkeys(("broadcast_mul", "elemwise_mul"), (0, 1)),
}
SELECTIONS = {Keep.name: (1,), Select.name: (1, 2)}
"""With the two above: the operators that the scores may pass through, and as which argument."""


def evaluate(tree: Tree, leaves: Sequence[Any], apply: Callable[..., Any]) -> Any:
    """The value of `tree`, by `apply(op, *arguments)`. The scores are the last of the `leaves`."""
    if not isinstance(tree, Call):
        return leaves[tree]
    return apply(tree.op, *(evaluate(argument, leaves, apply) for argument in tree.arguments))


def reads(tree: Tree, leaf: int) -> bool:
    return any(reads(each, leaf) for each in tree.arguments) if isinstance(tree, Call) else tree == leaf


def linear_part(tree: Tree) -> Tree:
    """`tree` without what it adds to the scores. Applied to a gradient, this is its backward rule."""
    if not isinstance(tree, Call):
        return tree
    op, arguments = tree
    place = next(place for place, each in enumerate(arguments) if reads(each, SCORES))
    inner = linear_part(arguments[place])
    if op.name in SHIFTS:
        return inner
    if op.name in SELECTIONS:
        condition = arguments[0] if place == 1 else Call(operator_named("_equal_scalar", 0.0), arguments[:1])
        return Call(Keep(), (condition, inner))
    return Call(op, (*arguments[:place], inner, *arguments[place + 1 :]))


class HeadLayout(NamedTuple):
    """Where matrices lie in an array. Seen as `frame` and permuted, it is (parts, *batch, length, width).

    The width stays the last axis. Of the parts, such as the thirds of a joint projection, this is one.
    """

    frame: Shape
    axes: Shape
    part: int = 0
    source: int = 0
    """Which input of the operator the array is."""

    @classmethod
    def plain(cls, shape: Shape, source: int = 0) -> "HeadLayout":
        return cls((1, math.prod(shape[:-2]), *shape[-2:]), (0, 1, 2, 3), 0, source)

    @property
    def shape(self) -> Shape:
        """(matrices, length, width)."""
        _, *batch, length, width = (self.frame[axis] for axis in self.axes)
        return math.prod(batch), length, width

    def read(self, array: Operand) -> Any:
        parts = view(array, self.frame)
        if self.axes != tuple(sorted(self.axes)):
            parts = Permute(self.axes)(parts)
        return view(Narrow(0, self.part, 1)(parts), self.shape)

    def written(self, matrices: Operand, shape: Shape) -> Any:
        """The array of `shape` whose only part is `matrices`."""
        return view(Permute(self.axes).inverse(view(matrices, [self.frame[a] for a in self.axes])), shape)


class MaskLayout(NamedTuple):
    """How a mask is broadcast. It is seen as `shape`, and the scores as (*batch, queries, keys)."""

    shape: Shape
    batch: Shape

    def read(self, mask: Operand) -> Any:
        """As (matrices, queries, keys), where each size may be 1."""
        *own, rows, columns = self.shape
        if math.prod(own) == 1:
            return view(mask, (1, rows, columns))
        spread = Broadcast((*self.batch, rows, columns))(view(mask, self.shape))
        return view(spread, (math.prod(self.batch), rows, columns))

    def gradient(self, grad: Operand, mask: Operand) -> Any:
        if math.prod(self.shape[:-2]) != 1:
            grad = sum_to(view(grad, (*self.batch, *self.shape[-2:])), self.shape)
        return view(grad, mask.shape)


class FusedAttention(Op, name="_fused_attention", in_mxnet=False):
    """`dropout(weights(softmax(logits(queries @ keys.T)))) @ values`, for each matrix of a batch.

    The inputs are the arrays that hold queries, keys and values, then the masks, and a seed if there is
    `dropout`. `logits` is affine in the scores, and `weights` is linear.
    The masks and the softmax are float32 even where the matrices are bfloat16.

    The residuals are each query's log-sum-exp, and how many keys it read. The former is in two parts, the
    largest logit and the sum, since beside a logit of -1e9 the sum would be rounded away.
    """

    inputs = ("*data",)
    saves = ("*data", "out")
    hidden_outputs = 3
    heads: tuple[HeadLayout, ...]
    """Of the queries, the keys, the values and the result."""
    shape: Shape
    logits: Tree = SCORES
    weights: Tree = SCORES
    masks: tuple[MaskLayout, ...] = ()
    dropout: float = 0.0

    @classmethod
    def of(cls, inputs: Sequence[Shape], shape: Shape, **options: Any) -> "FusedAttention":
        """For separate queries, keys and values. They and the result are each (*batch, length, width)."""
        heads = [HeadLayout.plain(each, source) for source, each in enumerate(inputs)]
        return cls((*heads, HeadLayout.plain(shape)), shape, **options)

    @property
    def is_plain(self) -> bool:
        """Whether all matrices lie as `of` has them."""
        return self.sources == 3 and all(layout.axes == (0, 1, 2, 3) for layout in self.heads)

    @property
    def sources(self) -> int:
        """How many inputs hold the queries, keys and values."""
        return 1 + max(layout.source for layout in self.heads[:3])

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        per_query = ArrayType(self.heads[0].shape[:2], accumulating(inputs[0].dtype))
        return [inputs[0].with_shape(*self.shape), per_query, per_query, ArrayType(per_query.shape, INT64)]

    def widened(self, dtype: DType) -> None:
        """Its residuals would not suit the gradient's kernel, so it takes 16 bits whole or not at all."""

    def expand(self, *inputs: Operand) -> Any:
        weights = self._dropped(evaluate(self._whole(), self._leaves(inputs), _apply), inputs)
        mixed = cast(MatMul()(weights, self._matrices(2, inputs)), inputs[0].type.dtype)
        return self.heads[3].written(mixed, self.shape)

    def backward(self, grad: Operand, outs: Sequence[Operand], *inputs: Operand) -> Gradients:
        gradient = FusedAttentionGradient(self)(grad, *outs, *inputs)
        for_masks = [functools.partial(self._mask_gradient, n, grad, inputs) for n in range(len(self.masks))]
        return *(gradient if self.sources > 1 else [gradient]), *for_masks

    def _mask_gradient(self, number: int, grad: Operand, inputs: Sequence[Operand]) -> Any:
        """Only a learned bias asks for this. It comes from the expansion, so it stores the scores."""
        leaves = self._leaves(inputs)

        @functools.cache
        def value_of(tree: Tree) -> Any:
            return _apply(tree.op, *map(value_of, tree.arguments)) if isinstance(tree, Call) else leaves[tree]

        def arriving(tree: Tree, grad: Operand) -> list[Operand]:
            if not isinstance(tree, Call):
                return [grad]
            wanted = [reads(each, number) for each in tree.arguments]
            grads = pullback(tree.op, [grad], [value_of(tree)], list(map(value_of, tree.arguments)), wanted)
            onward = zip(tree.arguments, grads, strict=True)
            return [term for each, part in onward if part is not None for term in arriving(each, part)]

        for_weights = MatMul(transpose_b=True)(_widened(self.heads[3].read(grad)), self._matrices(2, inputs))
        if terms := arriving(self._whole(), self._dropped(for_weights, inputs)):
            total = functools.reduce(operator.add, terms)
            return self.masks[number].gradient(total, inputs[self.sources + number])
        return None

    def _whole(self) -> Tree:
        """From the scores to the weights."""
        leaves = *range(len(self.masks)), Call(RowSoftmax(), (self.logits,))
        tree: Tree = evaluate(self.weights, leaves, lambda op, *arguments: Call(op, arguments))
        return tree

    def _matrices(self, role: int, inputs: Sequence[Operand]) -> Any:
        return _widened(self.heads[role].read(inputs[self.heads[role].source]))

    def _leaves(self, inputs: Sequence[Operand]) -> list[Operand]:
        masks = map(MaskLayout.read, self.masks, inputs[self.sources :])
        return [*masks, MatMul(transpose_b=True)(self._matrices(0, inputs), self._matrices(1, inputs))]

    def _dropped(self, weights: Operand, inputs: Sequence[Operand]) -> Any:
        return SeededDropout(self.dropout)(weights, inputs[-1]) if self.dropout else weights

    def __repr__(self) -> str:
        steps = evaluate(
            self._whole(),
            [[]] * (len(self.masks) + 1),
            lambda op, *earlier: [*(name for names in earlier for name in names), op.name.lstrip("_")],
        )
        return f"fused_attention[{' '.join(steps + ['dropout'] * bool(self.dropout))}]"


def _widened(matrices: Operand) -> Any:
    return cast(matrices, accumulating(matrices.type.dtype))


def _apply(op: Op, *arguments: Operand) -> Any:
    if isinstance(op, SameShape):  # The masks have not been broadcast as they were for the original.
        arguments = tuple(map(Broadcast(broadcast_shapes(*(each.shape for each in arguments))), arguments))
    return op(*arguments)


class FusedAttentionGradient(Op, name="_fused_attention_gradient", in_mxnet=False):
    """The gradients of the arrays that hold queries, keys and values. The scores are computed again."""

    inputs = ("grad", "out", "peaks", "totals", "ends", "*data")
    attention: FusedAttention

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * self.attention.sources

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return list(inputs[5 : 5 + self.attention.sources])

    def __repr__(self) -> str:
        return "fused_attention_gradient()"
