"""Whether gluonlike's memory stays level through a long training run."""

from collections.abc import Sequence
from typing import Any

from benchmarks.contenders import GLUONLIKE
from benchmarks.report import FAILED, describe, print_table, verdict
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS, resized

STEPS = 1000
WINDOW = 100
LARGEST_RISE_MIB = 1

SMALLER: dict[str, dict[str, Any]] = {
    "lm-train": {"vocabulary": 1000, "width": 64},
    "lstm-train": {"width": 64},
    "gru-train": {"width": 64},
    "elman-train": {"width": 64},
    "cell-train": {"width": 64},
    "peephole-train": {"width": 64},
    "ragged-train": {"vocabulary": 100, "width": 8, "layers": 1, "batch": 2, "longest": 80},
    "gpt-train": {"vocabulary": 100, "width": 32, "steps": 64, "batch": 2},
    "gpt-long": {"vocabulary": 100, "width": 32, "steps": 256},
    "resnet18-train": {"size": (64, 64), "batch": 2},
    "eager-resnet18-train": {"size": (64, 64), "batch": 2},
    "deconv-train": {"widths": (64, 32, 16, 8), "batch": 8},
}


def run(session: Session) -> None:
    print_table(
        "Flat memory",
        f"gluonlike's largest resident size in steps {WINDOW + 1} to {2 * WINDOW} and in the last {WINDOW} "
        f"of {STEPS:,}. Target: a rise of at most {LARGEST_RISE_MIB} MiB. "
        "Workloads are made smaller, as shown, so that the steps take seconds and not minutes.",
        ["Workload", "Made smaller", "Early MiB", "Late MiB", "Verdict"],
        (row(session, name) for name, workload in WORKLOADS.items() if workload.model.trains),
    )


def row(session: Session, name: str) -> list[str]:
    smaller = SMALLER.get(name.removeprefix("bf16-"), {})
    with session.workers([(GLUONLIKE, resized(name, **smaller))]) as (worker,):
        sizes = worker.ask("memory_by_step", STEPS)
    return [name, describe(smaller) or "no", *(level_cells(sizes) if sizes else [FAILED])]


def level_cells(sizes: Sequence[float]) -> list[str]:
    # The first window is warm-up. Maxima ignore an allocator that frees and takes back the same pages.
    early, late = max(sizes[WINDOW : 2 * WINDOW]), max(sizes[-WINDOW:])
    return [f"{early:.1f}", f"{late:.1f}", verdict(late - early <= LARGEST_RISE_MIB)]
