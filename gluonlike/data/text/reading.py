"""Streaming a file as blocks of text, whatever its compression, byte-order mark and line ends."""

import codecs
import contextlib
import io
import itertools
import os
from collections.abc import Generator, Iterable, Iterator
from functools import partial

from gluonlike.errors import ArgumentError, FormatError
from gluonlike.formats.lookalikes import text_lookalike_fault
from gluonlike.support.files import StrPath
from gluonlike.support.messages import in_python

_BLOCK_BYTES = 1 << 16


def read_blocks(path: StrPath, encoding: str = "utf8") -> Iterator[str]:
    """Yield a file's text in blocks that end between words, with "\\n" for CRLF and CR.

    The file may be compressed with gzip, bzip2, xz or Zstandard. A byte-order mark overrides `encoding`.
    """
    try:
        "a".encode(encoding)
    except LookupError:
        raise ArgumentError(f"Unknown text encoding {encoding!r}. Try 'utf8' or 'cp1252'.") from None
    return _cut_between_words(_decode(path, encoding))


def numbered_lines(path: StrPath, encoding: str = "utf8") -> Iterator[tuple[int, str]]:
    """The lines of a text file that are not blank. Tabs alone are a row of empty cells."""
    number, unfinished = 0, ""
    for block in itertools.chain(read_blocks(path, encoding), "\n"):
        *lines, unfinished = (unfinished + block).split("\n")
        for line in lines:
            number += 1
            if line.strip() or "\t" in line:
                yield number, line


def blocks_of(text: str) -> Iterator[str]:
    """Yield the blocks that a file holding `text` would give."""
    stream = io.StringIO(text, newline=None)
    return _cut_between_words(iter(partial(stream.read, _BLOCK_BYTES), ""))


def _read_bytes(path: StrPath) -> Generator[bytes, None, None]:
    from xopen import xopen

    # Given a name, xopen would trust its suffix over the content. A descriptor has none.
    with open(path, "rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        try:
            with xopen(file, "rb", threads=0) as content:
                yield from iter(partial(content.read, _BLOCK_BYTES), b"")
        except Exception as error:  # Each decompressor has its own classes.
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            fault = f"its compressed data is cut short or damaged ({error}). Copy it again"
            raise _error(path, fault) from None


def _decode(path: StrPath, encoding: str) -> Iterator[str]:
    from bs4.dammit import EncodingDetector  # Unlike webencodings, it knows UTF-32.

    with contextlib.closing(_read_bytes(path)) as chunks:
        start = next(chunks, b"")
        if fault := text_lookalike_fault(start):
            raise _error(path, fault)
        # Padded, because it overlooks the mark of an empty UTF-16 file.
        padded, marked_encoding = EncodingDetector.strip_byte_order_mark(start + b"  ")
        start, encoding = padded[:-2], marked_encoding or encoding
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        line = 1
        for chunk in itertools.chain([start], chunks, [b""]):
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                raise _error(path, _describe_undecodable(error, encoding, line)) from None
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise _error(
                    path,
                    f"line {line:,} has a NUL character, so the file is damaged, binary, or UTF-16 with no "
                    f"byte-order mark. Save it as UTF-8 text, or {_naming_encoding()}, such as 'utf-16-le'",
                )
            line += text.count("\n")
            yield text


def _naming_encoding() -> str:
    return in_python("name its encoding", "name its encoding with --encoding")


def _describe_undecodable(error: UnicodeError, encoding: str, first_line: int) -> str:
    fault = str(error)
    if isinstance(error, UnicodeDecodeError):
        before = io.StringIO(error.object[: error.start].decode(encoding, "ignore"), newline=None).read()
        line = first_line + before.count("\n")
        fault = f"line {line:,} has the byte 0x{error.object[error.start]:02x}"
    return (
        f"it is not valid {encoding} ({fault}). "
        f"Save it as UTF-8, or {_naming_encoding()}, such as 'cp1252' for Western text from Windows"
    )


def _cut_between_words(texts: Iterable[str]) -> Iterator[str]:
    unfinished: list[str] = []
    for text in texts:
        cut = max(text.rfind(separator) for separator in "\n \t") + 1
        if cut:
            yield "".join([*unfinished, text[:cut]])
            unfinished = []
        unfinished.append(text[cut:])
    if rest := "".join(unfinished):
        yield rest


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read text from '{os.fspath(path)}': {fault}.")
