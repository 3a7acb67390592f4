"""The cost of one small operator outside any compiled graph."""

from collections.abc import Iterator

from benchmarks.contenders import GLUONLIKE, ONNX_RUNTIME, OPENVINO, TORCH_COMPILE
from benchmarks.models import Additions
from benchmarks.report import FAILED, number, print_table, race_verdict
from benchmarks.session import Session

LONGEST_MICROSECONDS = 5

MODEL = Additions(size=16, count=1000)


def run(session: Session) -> None:
    print_table(
        "One small eager operator",
        f"`a + b` on {MODEL.size} values, in a chain of {MODEL.count:,} whose result is read. "
        f"Target: at most {LONGEST_MICROSECONDS} µs each.",
        ["Framework", "µs", "Verdict"],
        rows(session),
    )


def rows(session: Session) -> Iterator[list[str]]:
    standings = session.compare(MODEL, share=1 / 5, without=(TORCH_COMPILE, ONNX_RUNTIME, OPENVINO))
    for contender, found in standings.measurements.items():
        if not found:
            yield [contender.name, FAILED]
            continue
        microseconds = 1e6 * found.seconds / MODEL.count
        judged = race_verdict(microseconds <= LONGEST_MICROSECONDS, standings)
        yield [contender.name, number(microseconds), judged if contender == GLUONLIKE else ""]
