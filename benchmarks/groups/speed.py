"""The workloads' time and peak memory beside the peers'."""

from collections.abc import Iterator, Sequence

from benchmarks.contenders import GLUONLIKE, PYTORCH, TORCH_COMPILE
from benchmarks.image_models import Classifier
from benchmarks.models import Model
from benchmarks.quantized_models import Quantized
from benchmarks.report import FAILED, milliseconds, number, print_table, race_verdict, times, verdict
from benchmarks.results import Measurement, Standings
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS, CloseTo, FasterThanPeers


def run(session: Session, names: Sequence[str]) -> None:
    needs = {name: need for name in names if (need := WORKLOADS[name].model.unmet_need())}
    names = [name for name in names if name not in needs]
    for name, need in needs.items():
        print(f"\nSkipped {name}: {need}.")
    if not names:
        return
    print_table(
        "Workloads",
        "Median time of a step. Ratio is the fastest peer's time over the row's. "
        "Growth is the peak resident size less that just after importing the framework.",
        ["Workload", "Framework", "ms", "Peak MiB", "Growth MiB", "GFLOP/s", "Ratio", "Target", "Verdict"],
        (row for name in names for row in speed_rows(session, name)),
    )
    if trained := [name for name in names if WORKLOADS[name].model.trains]:
        print_table(
            "Peak memory",
            "Target: at most eager PyTorch's. Sizes are gluonlike's, then PyTorch's.",
            ["Workload", "Peak MiB", "Verdict", "Growth MiB", "Verdict"],
            ([name, *memory_cells(session.standings[WORKLOADS[name].model])] for name in trained),
        )


def speed_rows(session: Session, name: str) -> Iterator[list[str]]:
    model, target = WORKLOADS[name].model, WORKLOADS[name].target
    original = model.original if isinstance(model, Quantized) else None
    beside = target.model if isinstance(target, CloseTo) else original
    is_eager = isinstance(model, Classifier) and not model.compiled
    standings = session.compare(model, beside=beside, without=[TORCH_COMPILE] if is_eager else [])
    for contender, found in standings.measurements.items():
        row = [name, contender.name, *measured_cells(model, found), times(standings.ratio(contender))]
        if contender == GLUONLIKE:
            row += target_cells(target, standings)
        elif standings.computes_something_else(contender):
            row += ["", "results differ"]
        yield row
    if isinstance(target, CloseTo) and GLUONLIKE in standings.measurements:
        yield [name, f"gluonlike, {target.label}", *measured_cells(target.model, standings.beside)]


def measured_cells(model: Model, found: Measurement | None) -> list[str]:
    if not found:
        return [FAILED, "", "", ""]
    return [
        milliseconds(found.seconds),
        f"{found.peak_memory:.0f}",
        f"{found.memory_growth:.0f}",
        number(model.flops() / found.seconds / 1e9) if model.flops() else "",
    ]


def target_cells(target: FasterThanPeers | CloseTo, standings: Standings) -> list[str]:
    if isinstance(target, FasterThanPeers):
        ratio = standings.ratio(GLUONLIKE)
        return [f"{target.ratio:g}x", race_verdict(ratio >= target.ratio if ratio else None, standings)]
    wanted = f"at most {target.factor:g}x the time of the {target.label}"
    if not standings.ours or not standings.beside:
        return [wanted, verdict(None)]
    factor = standings.ours.seconds / standings.beside.seconds
    return [wanted, f"{race_verdict(factor <= target.factor, standings)} ({times(factor)})"]


def memory_cells(standings: Standings) -> list[str]:
    ours, theirs = standings.ours, standings.peers.get(PYTORCH)
    if not ours or not theirs:
        return ["", verdict(None), "", verdict(None)]
    return [
        f"{ours.peak_memory:.0f} / {theirs.peak_memory:.0f}",
        verdict(ours.peak_memory <= theirs.peak_memory),
        f"{ours.memory_growth:.0f} / {theirs.memory_growth:.0f}",
        verdict(ours.memory_growth <= theirs.memory_growth),
    ]
