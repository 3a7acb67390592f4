"""`.idx` files: a line for each record, with its key, a tab and its offset in the `.rec` file."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.files import StrPath, settled

_LONGEST_LINE = 1 << 16


def index_line(key: object, offset: int) -> bytes:
    text = str(key)
    if not text.strip() or any(separator in text for separator in "\t\r\n"):
        raise ArgumentError(f"A record's key cannot be blank or hold tabs or line ends, but got {text!r}.")
    return f"{text}\t{offset}\n".encode()


def read_index(path: StrPath, key_type: Callable[[str], Any], size: int) -> Iterator[tuple[Any, int]]:
    """Each key and its offset, which must lie in a `.rec` file of `size` bytes."""
    is_empty = True
    for number, line in _lines(path):
        # Editors turn tabs into spaces.
        fields = line.rstrip().split("\t") if "\t" in line.strip() else line.strip().rsplit(None, 1)
        try:
            key, offset_text = fields
            offset = int(offset_text)
        except ValueError:
            fault = f"line {number:,} should be a key, a tab and an offset, but is {line.strip()!r:.60}"
            raise _error(path, fault) from None
        if not 0 <= offset < size or offset % 4:
            raise _error(
                path,
                f"line {number:,} has the offset {offset:,}, where no record of a {size:,}-byte .rec file "
                "can start. One of the two files is cut short, or they do not belong together",
            )
        try:
            typed_key = key_type(key)
        except ValueError as error:
            fault = f"the key {key!r:.60} on line {number:,} does not fit key_type ({error!s:.80})"
            raise _error(path, f"{fault}. Pass key_type=str for names") from None
        is_empty = False
        yield typed_key, offset
    if is_empty and size:
        raise _error(path, "it is empty, although the .rec file is not")


def _lines(path: StrPath) -> Iterator[tuple[int, str]]:
    with open(settled(path), encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if len(line) == _LONGEST_LINE:
                    raise _error(path, f"line {number:,} has {_LONGEST_LINE:,} characters or more")
                if line.strip():
                    yield number, line
        except UnicodeDecodeError:
            raise _error(path, "it is not UTF-8 text. Pass the .idx file, saved as UTF-8") from None


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read the index '{os.fspath(path)}': {fault}.")
