"""The chunk framing of a `.rec` file.

A chunk is a magic number, a word with a length and a role, and a payload padded to four bytes. A record is
one chunk, unless it holds the magic number at a multiple of four: there it is split, and the number left out.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from gluonlike.errors import ArgumentError, FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault

_MAGIC = struct.pack("<I", 0xCED7230A)
_HEADER = struct.Struct("<4sI")
_LENGTH_BITS = 29
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)


def encode_record(record: bytes) -> bytes:
    if len(record) >> _LENGTH_BITS:
        raise ArgumentError(f"A record must be smaller than 512 MiB, but this has {len(record):,} bytes.")
    pieces = list(_split_at_magic(record))
    roles = [_WHOLE] if len(pieces) == 1 else [_FIRST, *[_MIDDLE] * (len(pieces) - 2), _LAST]
    return b"".join(
        _HEADER.pack(_MAGIC, role << _LENGTH_BITS | len(piece)) + piece + bytes(-len(piece) % 4)
        for role, piece in zip(roles, pieces, strict=True)
    )


def _split_at_magic(record: bytes) -> Iterator[bytes]:
    start, found = 0, -1
    while (found := record.find(_MAGIC, found + 1)) >= 0:
        if found % 4 == 0:
            yield record[start:found]
            start = found + len(_MAGIC)
    yield record[start:]


class ChunkReader:
    """Reads records at given offsets, and believes no length that the file cannot hold."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self._name = name

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def check_start(self) -> None:
        """Refuse a file of another kind. An empty one is what a writer of no records leaves."""
        self._file.seek(0)
        start = self._file.read(HEAD_SIZE)
        if start and not start.startswith(_MAGIC):
            unknown = f"it starts with {start[:16]!r}, so it is not a .rec file"
            raise self._error(lookalike_fault(start) or unknown)

    def read(self, offset: int) -> tuple[bytes, int]:
        """The record at `offset`, and the offset of the next."""
        pieces = []
        for length, end in self._chunks(offset):
            pieces.append(self._file.read(length))
            following = end
        return _MAGIC.join(pieces), following

    def offsets(self) -> Iterator[int]:
        """Where each record starts. Only headers are read."""
        offset, size = 0, self.size
        while offset < size:
            yield offset
            offset = max(end for _, end in self._chunks(offset))

    def _chunks(self, offset: int) -> Iterator[tuple[int, int]]:
        """The length and the end of each chunk of one record, with the file at its payload."""
        size, expected = self.size, (_WHOLE, _FIRST)
        while True:
            self._require(offset, _HEADER.size, size)
            self._file.seek(offset)
            magic, word = _HEADER.unpack(self._file.read(_HEADER.size))
            role, length = divmod(word, 1 << _LENGTH_BITS)
            if magic != _MAGIC or role not in expected:
                raise self._error(
                    f"no record starts or continues at byte {offset:,}, so the file is damaged or the .idx "
                    "file belongs to another"
                )
            extent = _HEADER.size + length + -length % 4
            self._require(offset, extent, size)
            offset += extent
            yield length, offset
            if role in (_WHOLE, _LAST):
                return
            expected = (_MIDDLE, _LAST)

    def _require(self, offset: int, count: int, size: int) -> None:
        if offset + count > size:
            raise self._error(
                f"the record at byte {offset:,} needs {count:,} bytes, but the file ends at {size:,}, so it "
                "is cut short or damaged. Copy it again"
            )

    def _error(self, fault: str) -> FormatError:
        return FormatError(f"Cannot read records from '{self._name}': {fault}.")
