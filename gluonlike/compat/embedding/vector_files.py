"""Text files of word vectors, as GloVe, word2vec and fastText write them: a line for each token."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator

import numpy as np

from gluonlike.core.types import Array
from gluonlike.data.text.reading import numbered_lines
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.files import StrPath

_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def read_vectors(path: StrPath, delimiter: str, encoding: str) -> tuple[list[str], Array]:
    """The token of each line, and a float32 row for each. Two whole numbers may head the file."""
    if not delimiter:
        raise ArgumentError("elem_delim cannot be empty.")
    lines = _split_lines(path, delimiter, encoding)
    start = list(itertools.islice(lines, 2))
    if not start:
        raise _error(path, "it has no vectors")
    sizing_line, _, cells = start[0]
    count, width = 0, _trailing_numbers(cells[1:])
    if len(start) < 2 or _trailing_numbers(start[1][2][1:]) != width:
        # Only where the next line agrees is text after the first cell taken for more of the token.
        width = len(cells) - 1
    is_header = len(start) == len(cells) == 2 and all(cell.isdecimal() for cell in cells)
    if is_header and (len(start[1][2]) > 2 or int(cells[1]) == 1):
        count, width = map(int, start.pop(0)[2])
    tokens, values = [], bytearray()
    for number, line, cells in itertools.chain(start, lines):
        try:
            # A token that is itself white space leaves no cell.
            is_blank = len(cells) == width and delimiter == " " and line.startswith(" ")
            token, vector = _parse(["", *cells] if is_blank else cells, width, sizing_line, delimiter)
        except ValueError as error:
            raise _error(
                path,
                f"line {number:,} ({line!r:.60}): {error!s:.120}. Write a token and its numbers, with "
                f"elem_delim ({delimiter!r}) between them and a decimal point",
            ) from None
        tokens.append(token)
        values += vector.tobytes()
    if len(tokens) < count:
        message = f"'{os.fspath(path)}' has {len(tokens):,} vectors, but its header says {count:,}."
        warnings.warn(f"{message} It may be cut short.", stacklevel=4)
    return _unquoted(tokens, delimiter), np.frombuffer(values, np.float32).reshape(-1, width)


def _split_lines(path: StrPath, delimiter: str, encoding: str) -> Iterator[tuple[int, str, list[str]]]:
    # Not `str.split()`: published tokens hold no-break spaces and other white space of Unicode.
    for number, line in numbered_lines(path, encoding):
        if delimiter == " ":
            cells = list(filter(None, line.replace("\t", " ").split(" ")))
        else:
            cells = line.split(delimiter)
        while cells and not cells[-1].strip():
            cells.pop()
        if cells and cells[-1].endswith('"'):  # Spreadsheets may quote numbers too.
            cells[1:] = (cell[1:-1] if _QUOTED.fullmatch(cell) else cell for cell in cells[1:])
        if cells:
            yield number, line, cells


def _parse(cells: list[str], width: int, sizing_line: int, delimiter: str) -> tuple[str, Array]:
    if not width:
        raise ValueError("it does not end in numbers")
    # A token may hold the delimiter, but one that ends in a number cannot be told from a longer vector.
    if len(cells) <= width or (len(cells) > width + 1 and _is_number(cells[-width - 1])):
        raise ValueError(f"it has {len(cells) - 1} values, but line {sizing_line:,} gives vectors {width}")
    with np.errstate(over="ignore"):
        vector = np.array(cells[-width:], np.float32)
    if not np.isfinite(vector).all():
        raise ValueError(f"{cells[np.isfinite(vector).argmin() - width]} is no finite float32")
    return delimiter.join(cells[:-width]), vector


def _trailing_numbers(cells: list[str]) -> int:
    return len(list(itertools.takewhile(_is_number, reversed(cells))))


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _unquoted(tokens: list[str], delimiter: str) -> list[str]:
    """Quotes are part of a token, unless all have them, as from R, or a spreadsheet had to add them."""
    are_all_quoted = all(map(_QUOTED.fullmatch, tokens))

    def unquote(token: str) -> str:
        if not (match := _QUOTED.fullmatch(token)):
            return token
        were_needed = delimiter != " " and (delimiter in match[1] or '"' in match[1])
        return match[1].replace('""', '"') if are_all_quoted or were_needed else token

    return list(map(unquote, tokens))


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read word vectors from '{os.fspath(path)}': {fault}.")
