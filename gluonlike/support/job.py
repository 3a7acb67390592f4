"""The size of an MPI job and this process's rank, for the layers below `gluonlike.distributed`."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

# Those of MPICH and Intel MPI, of Open MPI, and of Slurm. Slurm's count only if it has set up MPI.
MPI_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_LOCAL_SIZE_VARIABLES = ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE")
_LOCAL_RANK_VARIABLES = ("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")


class Ranks(Protocol):
    size: int

    def sum(self, arrays: Sequence[Any], action: str) -> None: ...


joined: Ranks | None = None
"""The job's ranks, once this process has joined them."""


def launched_size() -> int:
    """How many ranks an MPI launcher says it started: 1 if there is none."""
    under_slurm = ("SLURM_STEP_NUM_TASKS",) if "PMIX_RANK" in os.environ else ()
    return _first_number((*MPI_SIZE_VARIABLES, *under_slurm), default=1)


def launched_local_size() -> int:
    """How many of those are on this machine: 1 if the launcher does not say."""
    return _first_number(_LOCAL_SIZE_VARIABLES, default=1)


def launched_local_rank() -> int:
    """This process's number among the ranks on its machine, as the launcher gives it."""
    return _first_number(_LOCAL_RANK_VARIABLES, default=0) if launched_size() > 1 else 0


def _first_number(variables: Sequence[str], default: int) -> int:
    values = (os.environ.get(name, "") for name in variables)
    return next((int(value) for value in values if value.isdecimal()), default)
