"""Checks that keep an exported graph from computing something other than its block did.

Each passes its input on. A file holds it as a `_copy` with one annotation, which MXNet ignores.
"""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import AutogradError, ShapeError


class GraphCheck(Op):
    annotation = ""
    """The key under which a file holds the operator's one attribute."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def view_offset(self, data: ArrayType) -> int:
        return 0

    def forward(self, xp: Any, data: Array) -> Array:
        return data


class RequireShape(GraphCheck, name="_require_shape", in_mxnet=False):
    """Refuses an input of another shape. A size of 0 is free."""

    annotation = "__required_shape__"
    shape: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        sizes = zip(self.shape, data.shape, strict=False)
        if data.ndim != len(self.shape) or any(fixed and fixed != size for fixed, size in sizes):
            wanted = ", ".join(str(size or "any") for size in self.shape)
            raise ShapeError(
                f"expects an input of shape ({wanted}), but got {data.shape}. The exported block computed "
                "with those sizes, so its graph holds only for them. Export it again after a call on this "
                "shape, or keep sizes open with reshape's codes 0 and -1 and operators such as reshape_like."
            )
        return data

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad


class MissingGradient(GraphCheck, name="_missing_gradient", in_mxnet=False):
    """Marks a result of an `autograd.Function`, whose `backward` no file can hold."""

    annotation = "__custom_gradient__"
    title: str

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        raise AutogradError(
            f"This graph was exported with {self.title}.forward but without its backward, so no gradient can "
            "pass there. Train the original block, or set grad_req to 'null' for the parameters before it."
        )


GRAPH_CHECKS = RequireShape, MissingGradient
