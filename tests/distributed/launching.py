"""Starting real ranks on this machine. They talk through shared memory and loopback."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_LOCAL_ONLY = {"UCX_TLS": "self,sm", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo"}
_PATIENCE = 120


def environment(**variables):
    """This process's, with these changes. None removes a variable."""
    chosen = os.environ | _LOCAL_ONLY | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"} | variables
    return {name: value for name, value in chosen.items() if value is not None}


def mpiexec(*arguments, folder, ranks=2, **variables):
    """Run Python with these arguments on each rank. A job that hangs fails the test."""
    # The launcher of the `mpich` package, which is beside the interpreter.
    launcher = shutil.which("mpiexec.hydra", path=os.path.dirname(sys.executable))
    if not (launcher and importlib.util.find_spec("mpi4py")):
        pytest.skip("needs MPI: pip install mpi4py mpich")
    command = [launcher, "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", str(ranks)]
    command += [sys.executable, *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment(**variables), text=True, **pipes) as job:
        try:
            out, err = job.communicate(timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            job.terminate()  # Unlike a kill, this lets the launcher end the ranks.
            pytest.fail(f"The job hangs. {job.communicate()}")
    return subprocess.CompletedProcess(command, job.returncode, out, err)
