"""How long each package takes to import."""

import subprocess
from statistics import median

from benchmarks.contenders import GLUONLIKE, ROOT, Contender
from benchmarks.report import FAILED, number, print_table, verdict
from benchmarks.session import Session

LONGEST_SECONDS = 0.4

# gluonlike loads its parts on first use, so the clock also covers those that a training script needs.
PROGRAM = """
import time
start = time.perf_counter()
import {} as package
if hasattr(package, "gluon"):
    package.nd, package.sym, package.autograd, package.gluon.nn, package.gluon.rnn, package.gluon.Trainer
print(time.perf_counter() - start)
"""


def run(session: Session) -> None:
    by_package = {contender.package: contender for contender in session.contenders}
    print_table(
        "Import time",
        f"Median over fresh interpreters. Target: at most {LONGEST_SECONDS} s.",
        ["Package", "Seconds", "Verdict"],
        (row(session, contender) for contender in by_package.values()),
    )


def row(session: Session, contender: Contender) -> list[str]:
    try:
        time_import(session, contender)  # Writes the bytecode and fills the file cache.
        seconds = median(time_import(session, contender) for _ in session.pace.rounds(share=1 / 10))
    except subprocess.CalledProcessError as error:
        session.report_failure(contender, "import", error.stderr)
        return [contender.package, FAILED]
    judged = verdict(seconds <= LONGEST_SECONDS) if contender == GLUONLIKE else ""
    return [contender.package, number(seconds), judged]


def time_import(session: Session, contender: Contender) -> float:
    finished = subprocess.run(
        [session.interpreters[contender.interpreter], "-c", PROGRAM.format(contender.package)],
        cwd=ROOT,
        env=contender.environment(session.threads),
        capture_output=True,
        text=True,
        check=True,
    )
    return float(finished.stdout.splitlines()[-1])
