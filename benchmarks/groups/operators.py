"""Each operator that real models use, beside PyTorch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from benchmarks.contenders import GLUONLIKE, PYTORCH
from benchmarks.operators import OperatorCall, operators
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.session import Session
from benchmarks.worker import Worker

SLOWEST = 1.5
BATCH = 16


def run(session: Session, batch: int = BATCH) -> None:
    if not {GLUONLIKE, PYTORCH} <= set(session.contenders):
        print("\nSkipped operators: it compares gluonlike with pytorch, and --frameworks leaves one out.")
        return
    print_table(
        "Operators",
        f"Median time of one eager call, at a batch of {batch}. A backward row includes the forward pass. "
        f"Target: at most {SLOWEST:g} times PyTorch's.",
        ["Operator", "Pass", "ms", "PyTorch's ms", "Time over PyTorch's", "Verdict"],
        rows(session, batch),
    )


def rows(session: Session, batch: int) -> Iterator[list[str]]:
    calls = [
        OperatorCall(name=name, batch=batch, backward=backward)
        for name, operator in operators(batch).items()
        for backward in (False, True)[: 1 + operator.has_gradient]
    ]
    # One process for each framework takes them all, as importing PyTorch takes longer than timing one.
    contenders = [replace(each, script=f"{each.script}_operators") for each in (GLUONLIKE, PYTORCH)]
    with session.workers([(contender, calls[0]) for contender in contenders]) as workers:
        for call in calls:
            yield [call.name, "backward" if call.backward else "forward", *race(session, workers, call)]


def race(session: Session, workers: Sequence[Worker], call: OperatorCall) -> list[str]:
    fingerprints = []
    for worker in workers:
        worker.ask("load", call)
        fingerprints.append(worker.ask("fingerprint"))
    durations: list[list[float]] = [[] for _ in workers]
    for _ in range(session.pace.fewest_rounds):
        for worker, found in zip(workers, durations, strict=True):
            found += worker.take_turn(session.pace.turn_seconds / 4)
    if any(worker.failure for worker in workers):
        return [FAILED]
    ours, theirs = map(median, durations)
    judged = verdict(ours <= SLOWEST * theirs)
    compared = list(zip(*fingerprints, strict=True))[: 1 if call.operator.is_random else None]
    if not all(math.isclose(*pair, rel_tol=call.tolerance, abs_tol=1e-6) for pair in compared):
        session.report_failure(GLUONLIKE, call, "its results differ from PyTorch's")
        judged = f"{verdict(False)}: results differ"
    return [milliseconds(ours), milliseconds(theirs), times(ours / theirs), judged]
