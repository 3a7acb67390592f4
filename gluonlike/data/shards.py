"""Sharding a dataset among the ranks of a job."""

from collections.abc import Iterator

import numpy as np

from gluonlike import distributed
from gluonlike.core import rng
from gluonlike.data.sampler import Sampler
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_choice, check_count


class ShardSampler(Sampler[int]):
    """One of `num_parts` shares of the indices below `length`: by default this rank's, of the job's.

    If they do not divide evenly, `remainder` says whether to "pad" the short shares with repeats, to
    "discard" the extra indices, or to "keep" shares of unequal length, which suits only evaluation.
    With `shuffle`, each pass deals anew. The deal follows from `seed` and `epoch`, the number of passes
    begun, which a resumed job should set. The default seed is drawn on rank 0, so all ranks must then
    build the sampler together.
    """

    def __init__(
        self,
        length: int,
        num_parts: int | None = None,
        part_index: int | None = None,
        shuffle: bool = False,
        seed: int | None = None,
        remainder: str = "pad",
    ) -> None:
        check_count("length", length, minimum=0)
        check_choice("remainder", remainder, ("pad", "discard", "keep"))
        if (num_parts is None) != (part_index is None):
            raise ArgumentError("ShardSampler expects both num_parts and part_index, or neither.")
        if shuffle and seed is None:
            if num_parts is not None:
                raise ArgumentError(
                    "To shuffle with num_parts, give the samplers of all parts the same seed."
                )
            drawn = int(rng.numpy_generator().integers(1 << 63))
            seed = distributed.current().gather(drawn, "building a ShardSampler", [f"length {length}"])[0]
        if num_parts is None or part_index is None:
            num_parts, part_index = distributed.size(), distributed.rank()
        check_count("num_parts", num_parts)
        check_count("seed", seed or 0, minimum=0)
        if part_index not in range(num_parts):
            raise ArgumentError(f"part_index must be 0 to {num_parts - 1}, but got {part_index!r}.")
        dealt = {"pad": length + -length % num_parts, "discard": length - length % num_parts, "keep": length}
        self._length = length
        self._positions = range(part_index, dealt[remainder], num_parts)
        self._seed = seed if shuffle else None
        self.epoch = 0

    def __iter__(self) -> Iterator[int]:
        order = np.arange(self._length)
        if self._seed is not None:
            np.random.default_rng([self._seed, self.epoch]).shuffle(order)
        self.epoch += 1
        return (int(order[position % self._length]) for position in self._positions)

    def __len__(self) -> int:
        return len(self._positions)
