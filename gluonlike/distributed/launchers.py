"""Launchers that start several processes without connecting them through MPI."""

import os
from typing import NamedTuple

from gluonlike.errors import DistributedError
from gluonlike.support import job


class Launcher(NamedTuple):
    name: str
    size_variable: str
    rank_variable: str
    """Set only in the processes that the launcher starts."""
    remedy: str = "Start them with `mpiexec -n {size} ...` in its place"

    @property
    def size(self) -> int:
        size = os.environ.get(self.size_variable, "")
        return int(size) if size.isdecimal() and self.rank_variable in os.environ else 1

    def refusal(self) -> DistributedError:
        return DistributedError(
            f"{self.name} started {self.size} processes ({self.size_variable}={self.size}), but they are not "
            f"connected through MPI, so each would train alone. {self.remedy.format(size=self.size)}. If "
            f"they are meant to be independent, unset {self.size_variable}."
        )


_WITHOUT_MPI = (
    Launcher("torchrun or a launcher like it", "WORLD_SIZE", "RANK"),
    Launcher("MXNet's launch.py", "DMLC_NUM_WORKER", "DMLC_ROLE"),
    Launcher("horovodrun", "HOROVOD_SIZE", "HOROVOD_RANK"),
)
_SRUN = Launcher(
    "srun",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_STEP_NUM_TASKS",
    "Start them with `srun --mpi=pmix` or `--mpi=pmi2`, whichever your MPI library has, or with `mpiexec`",
)


def is_one_of_several() -> bool:
    """Whether any launcher has started this process as part of a larger job."""
    return job.launched_size() > 1 or _is_task_of_srun() or _is_server() or _without_mpi() is not None


def require_mpi_launch() -> None:
    """Raise if MPI has no chance to connect the processes. With srun it may, so that is left to try."""
    if _is_server():
        raise DistributedError(
            f"This process was started as a parameter {os.environ['DMLC_ROLE']} (DMLC_ROLE), and gluonlike "
            "has none. Start only the workers, with `mpiexec -n WORKERS ...` in place of launch.py."
        )
    if job.launched_size() == 1 and (launcher := _without_mpi()):
        raise launcher.refusal()


def require_no_others() -> None:
    """MPI has found this process alone. Raise if a launcher says that it is not."""
    if (launched := job.launched_size()) > 1:
        raise DistributedError(
            f"The launcher started {launched} ranks, but MPI finds this one alone. They come from "
            "different MPI implementations: use the mpiexec of the library that mpi4py loads."
        )
    if _is_task_of_srun():
        raise _SRUN.refusal()


def _without_mpi() -> Launcher | None:
    return next((launcher for launcher in _WITHOUT_MPI if launcher.size > 1), None)


def _is_task_of_srun() -> bool:
    # Within a task, `mpiexec -n 1` starts a job of its own.
    return _SRUN.size > 1 and not any(name in os.environ for name in job.MPI_SIZE_VARIABLES)


def _is_server() -> bool:
    return os.environ.get("DMLC_ROLE") in ("server", "scheduler")
