"""A group of ranks that MPI connects.

MPI and NCCL hang or mix up data when ranks make different calls, so each call begins with a check.
"""

import hashlib
import itertools
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from gluonlike.core.types import Array
from gluonlike.distributed.group import Group
from gluonlike.distributed.mpi import MpiEngine
from gluonlike.distributed.nccl import NcclEngine
from gluonlike.errors import DistributedError

T = TypeVar("T")

_ENDING = "at the end of its program"


class ConnectedGroup(Group):
    """Sends host arrays through MPI, and those on a GPU through NCCL."""

    def __init__(self, mpi: MpiEngine) -> None:
        self.rank, self.size, self.local_rank = mpi.rank, mpi.size, mpi.local_rank
        self.mpi = mpi
        self._nccl: dict[int, NcclEngine] = {}

    def agree(self, action: str, details: Sequence[object] = ()) -> None:
        digest = hashlib.blake2b(repr((action, details)).encode(), digest_size=16).digest()
        # Rank 0 may rightly go on alone for any length of time, to evaluate or export.
        if len(set(self.mpi.meet(digest, action, is_patient=action == _ENDING))) > 1:
            raise DistributedError(_disagreement(self.mpi.gather((action, list(map(str, details))))))

    def leave(self) -> None:
        """A last check, which tells ranks that still wait for this one that it will not come."""
        self.agree(_ENDING)

    def gather(self, value: T, action: str, details: Sequence[object] = ()) -> list[T]:
        self.agree(action, details)
        return self.mpi.gather(value)

    def sum(self, arrays: Sequence[Array], action: str) -> None:
        self.agree(action, [_describe(array, array.shape) for array in arrays])
        for engine, alike in self._by_engine(arrays).items():
            engine.sum(alike)

    def broadcast(self, arrays: Sequence[Array], action: str) -> None:
        self.agree(action, [_describe(array, array.shape) for array in arrays])
        for engine, alike in self._by_engine(arrays).items():
            engine.broadcast(alike, root=0)

    def gather_arrays(self, array: Array, action: str) -> list[Array]:
        lengths = self.gather(len(array), action, [_describe(array, array.shape[1:])])
        engine = self._engine_for(array)
        with engine.activated() as xp:
            parts = [
                array if rank == self.rank else xp.empty((length, *array.shape[1:]), array.dtype)
                for rank, length in enumerate(lengths)
            ]
        for rank, part in enumerate(parts):
            engine.broadcast([part], root=rank)
        return parts

    def _by_engine(self, arrays: Sequence[Array]) -> dict[MpiEngine | NcclEngine, list[Array]]:
        batches: dict[MpiEngine | NcclEngine, list[Array]] = {}
        for array in arrays:
            batches.setdefault(self._engine_for(array), []).append(array)
        return batches

    def _engine_for(self, array: Array) -> MpiEngine | NcclEngine:
        if isinstance(array, np.ndarray):
            return self.mpi
        if (device_id := array.device.id) not in self._nccl:
            self.agree("setting up NCCL")
            self._nccl[device_id] = NcclEngine(self.mpi, device_id)
        return self._nccl[device_id]


def _describe(array: Array, shape: Sequence[int]) -> str:
    return f"{array.dtype} {shape} on {'the CPU' if isinstance(array, np.ndarray) else 'a GPU'}"


def _disagreement(calls: Sequence[tuple[str, list[str]]]) -> str:
    """How the first rank that differs from rank 0 does so."""
    action, details = calls[0]
    rank, (other_action, others) = next(each for each in enumerate(calls) if each[1] != calls[0])
    if action != other_action:
        return (
            f"The ranks are out of step: rank 0 is {action}, but rank {rank} is {other_action}. All must "
            "run the same steps on the same number of batches, as ShardSampler arranges."
        )
    pairs = itertools.zip_longest(details, others, fillvalue="nothing")
    ours, theirs = next(pair for pair in pairs if pair[0] != pair[1])
    return f"The ranks differ while {action}: where rank 0 has {ours}, rank {rank} has {theirs}."
