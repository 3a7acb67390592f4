"""Text for users: the wording that error messages share, and plain-text tables."""

import contextlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

_SHOWN = 4

_command_options: Mapping[str, str] | None = None


def first_few(names: Iterable[str]) -> str:
    """The names joined by commas. A long list ends as in "a, b, c, d and 3 more"."""
    listed = list(names)
    rest = f" and {len(listed) - _SHOWN} more" if len(listed) > _SHOWN else ""
    return ", ".join(listed[:_SHOWN]) + rest


@contextlib.contextmanager
def for_command(options: Mapping[str, str]) -> Iterator[None]:
    """Word messages for the user of a command. `options` has its flags, by the arguments that they set."""
    global _command_options
    before, _command_options = _command_options, options
    try:
        yield
    finally:
        _command_options = before


def argument(name: str) -> str:
    """What the reader calls the argument `name`: "--top-k" for "top_k", in a command that has it."""
    return (_command_options or {}).get(name, name)


def in_python(remedy: str, otherwise: str = "") -> str:
    """A `remedy` that only a program can follow. The user of a command reads `otherwise`."""
    return remedy if _command_options is None else otherwise


def printable(text: str) -> str:
    """`text` on one line, with escapes for whatever a terminal would act on."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """A line per row, in columns as wide as their longest cells. Those in `right` are for numbers."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            (cell.rjust if index in right else cell.ljust)(widths[index]) for index, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]
