"""The cost of one small operator outside any compiled graph."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import GLUONLIKE, ONNX_RUNTIME, OPENVINO, TORCH_COMPILE
from benchmarks.models import Additions
from benchmarks.report import FAILED, number, print_table, race_verdict, verdict
from benchmarks.session import Session

LONGEST_MICROSECONDS = 5

MODEL = Additions(size=16, count=1000)


def run(session: Session) -> None:
    print_table(
        "One small eager operator",
        f"`a + b` on {MODEL.size} values, in a chain of {MODEL.count:,} whose result is read. "
        f"Target: at most {LONGEST_MICROSECONDS} µs each, and with `np` at most as long as with `nd`.",
        ["Framework", "µs", "Verdict"],
        rows(session),
    )


def rows(session: Session) -> Iterator[list[str]]:
    twin = replace(MODEL, in_numpy_mode=True)
    standings = session.compare(MODEL, 1 / 5, twin, without=(TORCH_COMPILE, ONNX_RUNTIME, OPENVINO))
    for contender, found in standings.measurements.items():
        if not found:
            yield [contender.name, FAILED]
            continue
        microseconds = 1e6 * found.seconds / MODEL.count
        judged = race_verdict(microseconds <= LONGEST_MICROSECONDS, standings)
        yield [contender.name, number(microseconds), judged if contender == GLUONLIKE else ""]
    if standings.beside and (plain := standings.measurements.get(GLUONLIKE)):
        judged = verdict(standings.beside.seconds <= plain.seconds)
        yield ["gluonlike, `np`", number(1e6 * standings.beside.seconds / MODEL.count), judged]
