"""gluonlike's time and memory when every image has a size that it has not seen."""

from collections.abc import Sequence
from statistics import mean

from benchmarks.contenders import GLUONLIKE
from benchmarks.image_models import Classifier, NewSizes
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS

WINDOW = 80
SIZES = 3 * WINDOW
LARGEST_RISE_MIB = 8
LARGEST_SLOWDOWN = 1.2

NAMES = ("resnet50-infer", "mobilenet-infer")


def run(session: Session) -> None:
    print_table(
        "Ever-new image sizes",
        f"{SIZES} images, no two of the same height or width, each run twice. Slowdown is the total time "
        "of the first runs over that of the second, after the very first image. Target: at most "
        f"{LARGEST_SLOWDOWN}x, and a rise in resident size of at most {LARGEST_RISE_MIB} MiB from the "
        "second third of the images to the last.",
        [
            "Workload",
            "New ms",
            "Repeated ms",
            "Slowdown",
            "Verdict",
            "First MiB",
            "Second MiB",
            "Last MiB",
            "Verdict",
        ],
        (row(session, name) for name in NAMES),
    )


def row(session: Session, name: str) -> list[str]:
    classifier = WORKLOADS[name].model
    assert isinstance(classifier, Classifier)
    with session.workers([(GLUONLIKE, NewSizes(classifier=classifier, count=SIZES, repeats=2))]) as (worker,):
        steps = worker.ask("time_and_memory_by_step", 2 * SIZES)
    if worker.failure:
        return [name, FAILED]
    seconds, resident = zip(*steps, strict=True)
    new, repeated = mean(seconds[2::2]), mean(seconds[3::2])
    speed = [
        *map(milliseconds, (new, repeated)),
        times(new / repeated),
        verdict(new <= LARGEST_SLOWDOWN * repeated),
    ]
    return [name, *speed, *level_cells(resident[1::2])]


def level_cells(resident: Sequence[float]) -> list[str]:
    first, second, last = (max(resident[start : start + WINDOW]) for start in range(0, SIZES, WINDOW))
    return [f"{first:.0f}", f"{second:.0f}", f"{last:.0f}", verdict(last - second <= LARGEST_RISE_MIB)]
