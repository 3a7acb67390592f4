"""Whether the speed holds away from the workloads' round sizes."""

from typing import Any

from benchmarks.contenders import GLUONLIKE
from benchmarks.report import FAILED, describe, milliseconds, print_table, race_verdict, times
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS, resized

SMALLEST_SHARE = 0.85

VARIATIONS: list[tuple[str, dict[str, Any]]] = [
    ("lstm-train", {"width": 499, "batch": 29}),
    ("gru-train", {"bidirectional": True}),
    ("elman-train", {"width": 499, "batch": 29, "bidirectional": True}),
    ("lstm-infer", {"width": 251}),
    ("cell-train", {"width": 251, "batch": 29}),
    ("mlp-train", {"widths": (781, 131, 61, 11), "batch": 59}),
    ("resnet50-infer", {"size": (199, 251)}),
    ("mobilenet-infer", {"size": (199, 251), "batch": 3}),
    ("resnet18-train", {"size": (211, 227), "batch": 13}),
    ("deconv-train", {"noise": 101, "widths": (499, 251, 131, 61), "batch": 59}),
]


def run(session: Session) -> None:
    print_table(
        "Other sizes",
        f"Target: a ratio to the fastest peer of at least {SMALLEST_SHARE:.0%} of the workload's own.",
        ["Workload", "Changed to", "ms", "Ratio", "Workload's ratio", "Verdict"],
        (row(session, name, sizes) for name, sizes in VARIATIONS),
    )


def row(session: Session, name: str, sizes: dict[str, Any]) -> list[str]:
    nearest = session.compare(WORKLOADS[name].model, share=1 / 3)
    varied = session.compare(resized(name, **sizes), share=1 / 3)
    ratio, nearest_ratio = varied.ratio(GLUONLIKE), nearest.ratio(GLUONLIKE)
    met = ratio >= SMALLEST_SHARE * nearest_ratio if ratio and nearest_ratio else None
    timings = ", ".join(
        f"{contender.name} {milliseconds(found.seconds) if found else FAILED}"
        + (" (results differ)" if varied.computes_something_else(contender) else "")
        for contender, found in varied.measurements.items()
    )
    judged = race_verdict(met, varied, nearest)
    return [name, describe(sizes), timings, times(ratio), times(nearest_ratio), judged]
