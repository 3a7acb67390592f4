"""The effects of `core.effects` as nodes, for a graph in which a composite had to be expanded early."""

from typing import Any

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.trace import SEED
from gluonlike.core.types import ArrayType


class DrawSeed(Op, name="_draw_seed", in_mxnet=False):
    """`count` random keys, new at each call of the graph."""

    inputs = ()
    count: int

    def infer(self) -> ArrayType:
        return SEED.with_shape(self.count)

    def expand(self) -> Any:
        return effects.draw_seed(count=self.count)


class AssignState(Op, name="_assign_state", in_mxnet=False):
    """Replace the contents of `target`, such as a running mean, at each call of the graph."""

    inputs = ("target", "value")
    auxiliary = ("target",)

    def infer(self, target: ArrayType, value: ArrayType) -> ArrayType:
        return target

    def expand(self, target: Operand, value: Operand) -> Any:
        effects.assign(target, value)
        return value
