"""How much more two one-thread ranks train than one. Run as a module, it is the program of a rank."""

import json
import math
import os
import shutil
import subprocess
import sys
from statistics import median
from time import perf_counter

from benchmarks.contenders import GLUONLIKE, ROOT
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.runner import Runner
from benchmarks.session import Session
from benchmarks.worker import PATIENCE_SECONDS
from benchmarks.workloads import WORKLOADS

NAME = "lstm-train"
RANKS = 2
SMALLEST_GAIN = 1.7
STEPS = 8


def run(session: Session) -> None:
    print_table(
        "Two ranks",
        f"One thread and the whole batch for each rank, on this machine. Target: {SMALLEST_GAIN} times the "
        "samples per second of one process.",
        ["Workload", "One process, ms", "Two ranks, ms", "Throughput", "Verdict"],
        [[NAME, *cells(session)]],
    )


def cells(session: Session) -> list[str]:
    python = session.interpreters[GLUONLIKE.interpreter]
    launcher = shutil.which("mpiexec.hydra", path=os.path.dirname(python))
    if launcher is None:
        session.report_failure(GLUONLIKE, NAME, "two ranks need MPI: pip install mpi4py mpich")
        return [FAILED]
    program = [python, "-m", __name__]
    job = [launcher, "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", str(RANKS), *program]
    alone, together = [], []
    try:
        for _ in range(session.pace.fewest_rounds):
            own_fall, durations = launch(program, "device")
            alone += durations
            joint_fall, durations = launch(job, "dist_sync")
            together += durations
    except subprocess.SubprocessError as error:
        session.report_failure(GLUONLIKE, NAME, f"{error}\n{getattr(error, 'stderr', '')}")
        return [FAILED]
    # The ranks have the same batch, so their summed gradient lowers the loss that many times as much.
    if not math.isclose(joint_fall, RANKS * own_fall, rel_tol=0.1):
        session.report_failure(GLUONLIKE, NAME, "the ranks do not sum their gradients")
        return [FAILED]
    one, two = median(alone), median(together)
    gain = RANKS * one / two
    return [milliseconds(one), milliseconds(two), times(gain), verdict(gain >= SMALLEST_GAIN)]


def launch(command: list[str], kvstore: str) -> tuple[float, list[float]]:
    """How far the first step lowers the loss, and the durations of later steps."""
    environment = GLUONLIKE.environment(threads=1) | {"BENCHMARK_KVSTORE": kvstore, "UCX_TLS": "self,sm"}
    finished = subprocess.run(
        command,
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
        timeout=PATIENCE_SECONDS,
    )
    fall, durations = json.loads(finished.stdout)
    return fall, durations


def train() -> None:
    from gluonlike import distributed

    runner = Runner(GLUONLIKE.script, WORKLOADS[NAME].model)
    _, fall = runner.fingerprint()
    durations = []
    for _ in range(STEPS):  # A time limit would end the ranks' loops at different steps.
        start = perf_counter()
        runner.step()
        durations.append(perf_counter() - start)
    if distributed.is_leader():
        json.dump([fall, durations], sys.stdout)


if __name__ == "__main__":
    train()
