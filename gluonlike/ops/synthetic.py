"""Operators that only compiler passes make: constants, fused groups, and the parts of a batched GEMM."""

import itertools
from typing import Any

from gluonlike.core.graph import Graph
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.primitives import Join, Narrow, resized


class HashableArray:
    """An array that compares by identity, so that it can be an attribute."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __repr__(self) -> str:
        return "..."


class Constant(Op, name="_constant", in_mxnet=False):
    """A value that was computed while compiling."""

    inputs = ()
    value: HashableArray

    def infer(self) -> ArrayType:
        return ArrayType(self.value.array.shape, self.value.array.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.array(self.value.array)


class Fused(Op, name="_fused", in_mxnet=False):
    """A small graph that one generated kernel computes, looping once over `domain`."""

    inputs = ("*data",)
    graph: Graph
    domain: tuple[int, ...]

    def input_names(self) -> tuple[str, ...]:
        return ("data",) * len(self.graph.inputs)

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * len(self.graph.outputs)

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return [value.type for value in self.graph.outputs]

    def __repr__(self) -> str:
        return f"fused[{' '.join(node.op.name.lstrip('_') for node in self.graph.nodes if node.op)}]"


class ExpandThenFilter(Op, name="_expand_then_filter", in_mxnet=False):
    """`filtering(expansion(...), ...)`: a 1x1 convolution and a depthwise one, each with its epilogue."""

    inputs = ("*data",)
    expansion: Fused
    filtering: Fused

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return self.filtering.infer()

    def __repr__(self) -> str:
        return f"{self.expansion!r} then {self.filtering!r}"


class Subsample(Op, name="_subsample", in_mxnet=False):
    """Every so many pixels of a channels-last image, from the first on."""

    steps: tuple[int, ...]

    def infer(self, data: ArrayType) -> ArrayType:
        batch, *space, channels = data.shape
        counts = ((size + step - 1) // step for size, step in zip(space, self.steps, strict=True))
        return data.with_shape(batch, *counts, channels)

    def forward(self, xp: Any, data: Array) -> Array:
        return data[(slice(None), *(slice(None, None, step) for step in self.steps))]


class Unstack(Op, name="_unstack", in_mxnet=False):
    """The rows of `product(stack, *weights)` that belong to each of the `count` factors in `stack`.

    Its inputs are that result, the stack, the factors and the weights. Gradients go straight to the last two,
    from only the parts that have one: zeros in place of the others would turn their infinities into NaN.
    """

    inputs = saves = ("*data",)
    product: MatMul
    count: int

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * self.count

    def infer(self, whole: ArrayType, stack: ArrayType, *rest: ArrayType) -> list[ArrayType]:
        return [resized(whole, 0, factor.shape[0]) for factor in rest[: self.count]]

    def forward(self, xp: Any, whole: Array, stack: Array, *rest: Array) -> list[Array]:
        ends = itertools.accumulate((len(factor) for factor in rest[: self.count]), initial=0)
        return [whole[start:end] for start, end in itertools.pairwise(ends)]

    def backward(self, grads: Any, out: Any, whole: Operand, stack: Operand, *rest: Operand) -> Gradients:
        rows = [factor.type.shape[0] for factor in rest[: self.count]]
        starts = list(itertools.accumulate(rows, initial=0))
        used = [index for index, grad in enumerate(grads) if grad is not None]
        if len(used) < self.count:
            stack = Join(0)(*(Narrow(0, starts[index], rows[index])(stack) for index in used))
        grad = Join(0)(*(grads[index] for index in used))
        for_stack, *for_weights = self.product.backward(grad, whole, stack, *rest[self.count :])
        stack_grad, start = for_stack(), 0  # Dead code, if no factor wants its part.
        for_factors = [None] * self.count
        for index in used:
            for_factors[index] = Narrow(0, start, rows[index])(stack_grad)
            start += rows[index]
        return None, None, *for_factors, *for_weights
