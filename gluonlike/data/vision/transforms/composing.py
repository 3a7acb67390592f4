"""Transforms made of other transforms."""

import itertools
from collections.abc import Iterable
from typing import Any

from gluonlike.core import rng
from gluonlike.errors import ArgumentError
from gluonlike.nn import Block, HybridBlock, HybridSequential, Sequential


class Compose(Sequential):
    """`transforms`, one after another. `hybridize` compiles neighbouring hybrid blocks together."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        for is_hybrid, run in itertools.groupby(transforms, lambda block: isinstance(block, HybridBlock)):
            blocks = list(run)
            if is_hybrid and len(blocks) > 1:
                group = HybridSequential()
                group.add(*blocks)
                blocks = [group]
            self.add(*blocks)

    def _empty_copy(self) -> Any:
        return Compose([])


class RandomApply(Sequential):
    """`transforms(x)` with probability `p`, and otherwise `x`. A list of transforms is composed."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        check_probability("p", p)
        self.transforms = Compose(transforms) if isinstance(transforms, list | tuple) else transforms
        self.p = p

    def forward(self, x: Any, *args: Any) -> Any:
        return self.transforms(x, *args) if rng.numpy_generator().random() < self.p else x


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ArgumentError(f"{name} must be a probability between 0 and 1, but got {value}.")
