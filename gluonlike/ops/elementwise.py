"""The base class of elementwise operators, and factories for them.

A formula is written once against a math namespace `m`. On arrays it is the reference; on the tracers of
`kernels.expression` it yields the expression from which kernels are generated.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.ops.checks import broadcast_shapes, same_dtype

Math: TypeAlias = Any
"""NumPy's and SciPy's elementwise functions by their usual names, and those of `ArrayMath`."""
Number: TypeAlias = Any
"""What a formula computes with: an array, or an element of a kernel."""


class ArrayMath:
    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def __getattr__(self, name: str) -> Any:
        function = getattr(self.xp if hasattr(self.xp, name) else self._special(), name)
        setattr(self, name, function)
        return function

    def _special(self) -> Any:
        return importlib.import_module("scipy.special" if self.xp is np else "cupyx.scipy.special")

    def polygamma(self, order: int, x: Array) -> Array:
        return self._special().polygamma(self.xp.full((), order), x)

    def constant(self, value: float) -> float:
        return value

    def sigmoid(self, x: Array) -> Array:
        return 1 / (1 + self.exp(-x))

    def row_sum(self, x: Array) -> Array:
        return x.sum(-1, keepdims=True)

    def row_max(self, x: Array) -> Array:
        return x.max(-1, keepdims=True) if x.shape[-1] else self.row_sum(x) - np.inf

    def divide(self, x: Array, y: Array) -> Array:
        """Integers truncate toward zero."""
        if x.dtype.kind == "f":
            return x / y
        return (x - self.fmod(x, y)) // y


array_math = functools.cache(ArrayMath)


class Elementwise(Op):
    """Inputs of one element type are broadcast together."""

    compiles_gradient = True

    def formula(self, *operands: Any, **_: Any) -> Any:
        """`formula(m, *inputs)`. It may branch on attributes, but not on values: use `m.where`."""
        raise NotImplementedError

    def infer(self, *inputs: ArrayType) -> Any:
        shape = broadcast_shapes(*[type.shape for type in inputs])
        return [ArrayType(shape, same_dtype(*inputs))] * len(self.output_names())

    def forward(self, xp: Any, *arrays: Array) -> Any:
        return self.formula(array_math(xp), *arrays)

    def before_permuting(self, axes: Shape) -> Op:
        return self


class RowWise(Op):
    """A formula that may also use `m.row_sum` and `m.row_max`, along the last axis of its first input."""

    compiles_gradient = True

    def formula(self, *operands: Any, **_: Any) -> Any:
        raise NotImplementedError

    def forward(self, xp: Any, *arrays: Array) -> Any:
        widened = (array.astype(xp.float32) if array.dtype == xp.float16 else array for array in arrays)
        return self.formula(array_math(xp), *widened)


def define(base: type[Op], name: str, aliases: Sequence[str], in_mxnet: bool = True, **members: Any) -> Any:
    """A subclass of `base`, for factories."""
    return type(name, (base,), members, name=name, aliases=aliases, in_mxnet=in_mxnet)


def unary(
    name: str,
    doc: str,
    formula: Callable[[Math, Number], Number],
    grad: Callable[[Any, Any, Any], Gradients] | None = None,
    saves: str = "data",
    aliases: Sequence[str] = (),
) -> Elementwise:
    """The operator `y = formula(m, x)`, with gradient `grad(g, x, y)`.

    `saves` names what the gradient reads: "data", "out", both or neither.
    """
    op: Elementwise = define(
        Elementwise,
        name,
        aliases,
        __doc__=doc,
        saves=tuple(saves.split()) if grad else (),
        formula=lambda self, m, x: formula(m, x),
        backward=lambda self, g, y, x: grad(g, x, y) if grad else None,
    )()
    return op
