"""Markdown for the results."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.contenders import GLUONLIKE
from benchmarks.results import Standings

FAILED = "failed"


def print_table(title: str, note: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print each row as soon as it is measured. Short rows end in empty cells."""

    def print_row(cells: Sequence[str]) -> None:
        padded = [*cells, *[""] * (len(columns) - len(cells))]
        print("| " + " | ".join(padded) + " |", flush=True)

    print(f"\n## {title}\n\n{note}\n")
    print_row(columns)
    print_row(["---"] * len(columns))
    for row in rows:
        print_row(row)


def number(value: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def milliseconds(seconds: float) -> str:
    return number(1000 * seconds)


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def describe(sizes: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())


def verdict(met: bool | None) -> str:
    return "not measured" if met is None else "met" if met else "**not met**"


def race_verdict(met: bool | None, *races: Standings) -> str:
    """A verdict that wrong results overturn and a failed peer qualifies."""
    if any(race.computes_something_else(GLUONLIKE) for race in races):
        return f"{verdict(False)}: results differ"
    if met and not all(race.complete for race in races):
        return f"{verdict(met)}, but a peer failed"
    return verdict(met)
