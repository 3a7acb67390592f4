"""Sampling without replacement."""

import math
from typing import Any

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.creation import Source
from gluonlike.ops.generators import generator
from gluonlike.ops.indexing import take_entries
from gluonlike.ops.sampling import Seeded


class SeededPermutation(Seeded, name="_seeded_permutation", in_mxnet=False):
    def forward(self, xp: Any, seed: Array) -> Array:
        return xp.argsort(generator(xp, seed).random(self.shape))


class Shuffle(Op, name="_shuffle", aliases=["shuffle"]):
    """`data` with the entries of its first axis in a random order."""

    def expand(self, data: Operand) -> Any:
        return take_entries(data, 0, SeededPermutation(data.shape[:1], INT64)(effects.draw_seed(data)))


class SeededZipfian(Op, name="_seeded_zipfian", in_mxnet=False):
    """Each class gets an exponential waiting time, and the earliest win. No draw has to be rejected."""

    inputs = ("seed",)
    classes: int
    rows: int
    count: int

    def output_names(self) -> tuple[str, ...]:
        return ("samples", "tries")

    def infer(self, seed: ArrayType) -> list[ArrayType]:
        return [ArrayType((self.rows, self.count), INT64), ArrayType((self.rows,), INT64)]

    def forward(self, xp: Any, seed: Array) -> list[Array]:
        source = generator(xp, seed)
        chances = xp.log1p(1 / (xp.arange(self.classes) + 1)) / math.log(self.classes + 1)
        waits = -xp.log1p(-source.random((self.rows, self.classes))) / chances
        samples = xp.argsort(waits)[:, : self.count]
        taken = chances[samples].cumsum(1)[:, :-1]
        # Before each new class, the draws that repeat an earlier one are geometric.
        repeats = xp.floor(xp.log1p(-source.random(taken.shape)) / xp.log(taken))
        return [samples, repeats.sum(1) + self.count]


class UniqueZipfian(Source, name="_sample_unique_zipfian"):
    """Rows of distinct classes below `range_max`, and how many draws with replacement each row took.

    A draw is class `c` with probability `log((c + 2) / (c + 1)) / log(range_max + 1)`.
    """

    range_max: int
    shape: Shape = ()

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def expand(self) -> Any:
        if len(self.shape) != 2 or min(self.shape) < 1 or self.shape[1] > self.range_max:
            raise ArgumentError(
                f"expects shape (rows, count) with a count from 1 to {self.range_max}, but got {self.shape}."
            )
        return SeededZipfian(self.range_max, *self.shape)(effects.draw_seed())
