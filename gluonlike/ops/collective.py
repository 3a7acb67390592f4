"""The all-reduce operator, through which a graph communicates with the other ranks of a job."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.support import job


class SumOverRanks(Op, name="_sum_over_ranks", in_mxnet=False):
    """All-reduce: the sum of every rank's `data`. Its gradient is that of the sum of all ranks' losses.

    All ranks must give the same `purpose`, which completes the sentence "rank 1 is ...".
    """

    purpose: str

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        total = data.copy()
        if job.joined:
            job.joined.sum([total], self.purpose)
        return total

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return SumOverRanks(f"{self.purpose}, backward")(grad)
