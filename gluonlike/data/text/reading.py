"""Turning a file into blocks of text, whatever its compression, encoding mark and line ends."""

import codecs
import contextlib
import gzip
import io
import itertools
import os
import zlib
from collections.abc import Generator, Iterable, Iterator
from functools import partial

from gluonlike.core.files import StrPath
from gluonlike.core.messages import in_python
from gluonlike.errors import ArgumentError, FormatError

_BLOCK_BYTES = 1 << 16
_GZIP_SIGNATURE = b"\x1f\x8b"

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}

_LOOKALIKES = {
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive or an office document. Unpack it, or export it as plain text",
    b"%PDF-": "it is a PDF document. Export it as plain text",
    b"{\\rtf": "it is a rich text document. Save it as plain text",
    b"\xfd7zXZ\x00": "it is compressed with xz. Unpack it, or compress it with gzip",
    b"BZh91AY&SY": "it is compressed with bzip2. Unpack it, or compress it with gzip",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard. Unpack it, or compress it with gzip",
}


def read_blocks(path: StrPath, encoding: str = "utf8") -> Iterator[str]:
    """Yield a file's text in blocks that end between words, with "\\n" for CRLF and CR.

    The file may be compressed with gzip. A byte-order mark overrides `encoding`.
    """
    try:
        "a".encode(encoding)
    except LookupError:
        raise ArgumentError(f"Unknown text encoding {encoding!r}. Try 'utf8' or 'cp1252'.") from None
    return _cut_between_words(_decode(path, encoding))


def blocks_of(text: str) -> Iterator[str]:
    """Yield the blocks that a file holding `text` would give."""
    stream = io.StringIO(text, newline=None)
    return _cut_between_words(iter(partial(stream.read, _BLOCK_BYTES), ""))


def _read_bytes(path: StrPath) -> Generator[bytes, None, None]:
    with open(path, "rb") as file:
        is_compressed = file.peek(2).startswith(_GZIP_SIGNATURE)
        content = gzip.GzipFile(fileobj=file) if is_compressed else file
        try:
            yield from iter(partial(content.read, _BLOCK_BYTES), b"")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise _error(path, f"its gzip data is cut short or damaged ({error}). Copy it again") from None


def _decode(path: StrPath, encoding: str) -> Iterator[str]:
    with contextlib.closing(_read_bytes(path)) as chunks:
        start = next(chunks, b"")
        for signature, fault in _LOOKALIKES.items():
            if start.startswith(signature):
                raise _error(path, fault)
        start, encoding = _take_byte_order_mark(start, encoding)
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


def _take_byte_order_mark(start: bytes, encoding: str) -> tuple[bytes, str]:
    for mark, marked_encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return start.removeprefix(mark), marked_encoding
    return start, encoding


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
