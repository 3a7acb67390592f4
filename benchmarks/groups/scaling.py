"""Whether gluonlike's time and memory grow no faster than the sequence length and the batch."""

from collections.abc import Iterator

from benchmarks.contenders import GLUONLIKE
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.results import Measurement
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS, resized

SCALE = 10
LARGEST_FACTOR = 11

SCALED_SIZES = {
    "lstm-train": ("steps", "batch"),
    "lstm-infer": ("steps", "batch"),
    "cell-train": ("steps", "batch"),
    "mlp-train": ("batch",),
}


def run(session: Session) -> None:
    print_table(
        "Scaling",
        f"gluonlike at {SCALE} times one size. Target: at most {LARGEST_FACTOR} times the time and the "
        "memory, counted as growth since the import.",
        ["Workload", "Scaled", "ms", "Time", "Growth MiB", "Memory", "Verdict"],
        (row for name in SCALED_SIZES for row in rows(session, name)),
    )


def rows(session: Session, name: str) -> Iterator[list[str]]:
    model = WORKLOADS[name].model
    larger = {size: resized(name, **{size: SCALE * getattr(model, size)}) for size in SCALED_SIZES[name]}
    found = session.race([(GLUONLIKE, each) for each in (model, *larger.values())], share=1 / 5)
    for size, scaled in larger.items():
        before, after = found[GLUONLIKE, model], found[GLUONLIKE, scaled]
        yield [name, size, *(factor_cells(before, after) if before and after else [FAILED])]


def factor_cells(before: Measurement, after: Measurement) -> list[str]:
    time_factor = after.seconds / before.seconds
    memory_factor = after.memory_growth / before.memory_growth
    return [
        f"{milliseconds(before.seconds)} to {milliseconds(after.seconds)}",
        times(time_factor),
        f"{before.memory_growth:.0f} to {after.memory_growth:.0f}",
        times(memory_factor),
        verdict(max(time_factor, memory_factor) <= LARGEST_FACTOR),
    ]
