"""Whether a training step on row-sparse gradients takes the same time however tall the table is."""

from dataclasses import replace

from benchmarks.contenders import GLUONLIKE
from benchmarks.models import SparseLookup
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.session import Session

FEW_ROWS, MANY_ROWS = 10_000, 1_000_000
LARGEST_FACTOR = 1.5

BASE = SparseLookup(rows=FEW_ROWS, width=64, lookups=700, optimizer="sgd", hybridized=True)
MODELS = (
    BASE,
    replace(BASE, optimizer="adam"),
    replace(BASE, optimizer="adagrad"),
    replace(BASE, hybridized=False),
)


def run(session: Session) -> None:
    print_table(
        "Sparse rows",
        f"gluonlike's training step for {BASE.lookups} lookups in a table of width {BASE.width}. "
        f"Target: at most {LARGEST_FACTOR} times as long with {MANY_ROWS:,} rows as with {FEW_ROWS:,}.",
        ["Optimizer", "Mode", f"ms at {FEW_ROWS:,}", f"ms at {MANY_ROWS:,}", "Time", "Verdict"],
        (row(session, model) for model in MODELS),
    )


def row(session: Session, model: SparseLookup) -> list[str]:
    labels = [model.optimizer, "hybridized" if model.hybridized else "eager"]
    entrants = [(GLUONLIKE, model), (GLUONLIKE, replace(model, rows=MANY_ROWS))]
    few, many = session.race(entrants, share=1 / 5).values()
    if not (few and many):
        return [*labels, FAILED]
    factor = many.seconds / few.seconds
    return [
        *labels,
        milliseconds(few.seconds),
        milliseconds(many.seconds),
        times(factor),
        verdict(factor <= LARGEST_FACTOR),
    ]
