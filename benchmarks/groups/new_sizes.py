"""Whether gluonlike's memory levels off when every image has a size that it has not seen."""

from collections.abc import Sequence
from time import monotonic

from benchmarks.contenders import GLUONLIKE
from benchmarks.image_models import Classifier, NewSizes
from benchmarks.report import FAILED, number, print_table, verdict
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS

WINDOW = 80
SIZES = 3 * WINDOW
LARGEST_RISE_MIB = 8

NAMES = ("resnet50-infer", "mobilenet-infer")


def run(session: Session) -> None:
    print_table(
        "Ever-new image sizes",
        f"gluonlike's largest resident size in each third of {SIZES} images, no two of the same height or "
        f"width. Target: a rise of at most {LARGEST_RISE_MIB} MiB from the second third to the last.",
        ["Workload", "Seconds a size", "First MiB", "Second MiB", "Last MiB", "Verdict"],
        (row(session, name) for name in NAMES),
    )


def row(session: Session, name: str) -> list[str]:
    classifier = WORKLOADS[name].model
    assert isinstance(classifier, Classifier)
    with session.workers([(GLUONLIKE, NewSizes(classifier=classifier, count=SIZES))]) as (worker,):
        worker.ask("peak_memory")  # Waits for the network to be built.
        start = monotonic()
        # One request a size, since all of them together may outlast a worker's patience.
        answers = [worker.ask("memory_by_step", 1) for _ in range(SIZES)]
        seconds = (monotonic() - start) / SIZES
    if worker.failure:
        return [name, FAILED]
    return [name, number(seconds), *level_cells([resident for (resident,) in answers])]


def level_cells(resident: Sequence[float]) -> list[str]:
    first, second, last = (max(resident[start : start + WINDOW]) for start in range(0, SIZES, WINDOW))
    return [f"{first:.0f}", f"{second:.0f}", f"{last:.0f}", verdict(last - second <= LARGEST_RISE_MIB)]
