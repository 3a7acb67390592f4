"""Tables in plain text."""

from collections.abc import Container, Sequence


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
