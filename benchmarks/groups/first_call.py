"""How long gluonlike's first call of a network takes, with an empty kernel cache and with a warm one."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import GLUONLIKE
from benchmarks.report import FAILED, number, print_table, verdict
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS

NAME = "resnet50-infer"

# In this order: the first process fills the cache for the second.
LONGEST_SECONDS = {"empty": 8, "warm": 1}


def run(session: Session) -> None:
    print_table(
        "First call",
        f"gluonlike's first step of {NAME} in a fresh process: tracing, planning, compiling or loading "
        "the kernels, packing the weights and running.",
        ["Kernel cache", "Seconds", "Target", "Verdict"],
        rows(session),
    )


def rows(session: Session) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as cache:
        contender = replace(GLUONLIKE, variables={**GLUONLIKE.variables, "GLUONLIKE_CACHE": cache})
        for state, longest in LONGEST_SECONDS.items():
            with session.workers([(contender, WORKLOADS[NAME].model)]) as (worker,):
                durations = worker.take_turn(seconds=0)
            yield [state, *(duration_cells(durations[0], longest) if durations else [FAILED])]


def duration_cells(seconds: float, longest: float) -> list[str]:
    return [number(seconds), f"at most {longest} s", verdict(seconds <= longest)]
