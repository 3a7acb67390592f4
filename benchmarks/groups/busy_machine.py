"""How much one other busy process slows a workload down."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean

from benchmarks.contenders import GLUONLIKE, MXNET_NAIVE, TORCH_COMPILE
from benchmarks.processes import SuspendedProcess
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.session import Session
from benchmarks.worker import Worker
from benchmarks.workloads import WORKLOADS

LARGEST_SLOWDOWN = 3

NAMES = ("lstm-train", "lstm-infer", "cell-train", "mlp-train")

# It spins only as long as its parent lives, so that a killed benchmark leaves nothing behind.
SPIN = "import os\nwhile os.getppid() == {parent}: sum(range(100_000))"


def run(session: Session) -> None:
    print_table(
        "Busy machine",
        "Mean time of a step, alone and beside one process that spins. A median would hide the stalls. "
        f"Target: at most {LARGEST_SLOWDOWN} times slower.",
        ["Workload", "Framework", "Alone, ms", "Busy, ms", "Slowdown", "Verdict"],
        (row for name in NAMES for row in rows(session, name)),
    )


def rows(session: Session, name: str) -> Iterator[list[str]]:
    entrants = session.entrants(WORKLOADS[name].model, without=(MXNET_NAIVE, TORCH_COMPILE))
    spinner = SuspendedProcess([sys.executable, "-c", SPIN.format(parent=os.getpid())])
    with closing(spinner), session.workers(entrants) as workers:
        for worker in workers:
            yield [name, worker.contender.name, *slowdown_cells(session, worker, spinner)]


def slowdown_cells(session: Session, worker: Worker, spinner: SuspendedProcess) -> list[str]:
    turn_seconds = session.pace.turn_seconds
    worker.ask("fingerprint")
    worker.take_turn(turn_seconds)
    alone, busy = [], []
    for _ in range(session.pace.fewest_rounds):
        alone += worker.take_turn(turn_seconds)
        with spinner.running():
            busy += worker.take_turn(turn_seconds)
    if worker.failure:
        return [FAILED]
    slowdown = fmean(busy) / fmean(alone)
    judged = verdict(slowdown <= LARGEST_SLOWDOWN) if worker.contender == GLUONLIKE else ""
    return [milliseconds(fmean(alone)), milliseconds(fmean(busy)), times(slowdown), judged]
