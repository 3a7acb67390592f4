"""Reading and writing `.rec` files, in order or by key."""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Self

from gluonlike.core.errors import ArgumentError, DTypeError
from gluonlike.core.files import StrPath
from gluonlike.formats.recordio.chunks import ChunkReader, encode_record
from gluonlike.formats.recordio.index import index_line, read_index


class MXRecordIO:
    """A file of byte strings, opened for reading (`flag` "r") or writing ("w").

    A reader can be shared by threads, pickled, and used after `fork`. A writer hands each record to the
    system at once, so a full disk is reported by the `write` that meets it.
    """

    is_open = False

    def __init__(self, uri: StrPath, flag: str) -> None:
        if flag not in ("r", "w"):
            raise ArgumentError(f"flag must be 'r' or 'w', but got {flag!r}.")
        self.uri = os.fspath(uri)
        self.flag = flag
        self.writable = flag == "w"
        self._path = os.path.abspath(uri)  # A worker may open it again from another folder.
        self._lock = threading.RLock()
        self.open()

    def open(self) -> None:
        """Start at the beginning. A writer empties the file."""
        self.close()
        self._attach()
        self._position = 0
        if not self.writable:
            ChunkReader(self._file, self.uri).check_start()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            _close(self._file)

    def reset(self) -> None:
        """Go back to the first record. A writer empties the file."""
        self.open()

    def write(self, buf: bytes) -> None:
        """Append one record."""
        try:
            record = bytes(memoryview(buf))
        except TypeError:
            raise DTypeError(f"A record is bytes, but got {type(buf).__name__}. Encode it first.") from None
        with self._opened_for("w"):
            self._position += _append(self._file, encode_record(record))

    def read(self) -> bytes | None:
        """The next record, or None after the last."""
        with self._reader() as reader:
            if self._position == reader.size:
                return None
            record, self._position = reader.read(self._position)
            return record

    def read_at(self, offset: int) -> bytes:
        """The record that starts at byte `offset`. `read` continues after it."""
        with self._reader() as reader:
            record, self._position = reader.read(offset)
            return record

    def offsets(self, idx_path: StrPath | None = None) -> list[int]:
        """Where the records start: those that an index lists, or else all."""
        with self._reader() as reader:
            if idx_path is None:
                return list(reader.offsets())
            return [offset for _, offset in read_index(idx_path, int, reader.size)]

    def tell(self) -> int:
        """The offset of the next record."""
        return self._position

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise ArgumentError(f"Cannot copy the writer of '{self.uri}': two would overwrite each other.")
        return {name: value for name, value in vars(self).items() if name not in ("_file", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_open=False, _lock=threading.RLock())
        if state["is_open"]:
            self._attach()

    def _attach(self) -> None:
        # Unbuffered, because a forked child would write out its copy of a buffer.
        self._file: BinaryIO = open(self._path, "wb" if self.writable else "rb", 0)  # noqa: SIM115
        self.pid = os.getpid()
        self.is_open = True

    @contextlib.contextmanager
    def _opened_for(self, flag: str) -> Iterator[None]:
        if not self.is_open:
            raise ArgumentError(f"'{self.uri}' is closed. Call open() first.")
        if flag != self.flag:
            raise ArgumentError(f"'{self.uri}' was opened with flag {self.flag!r}, but this needs {flag!r}.")
        if self.pid != os.getpid():
            if self.writable:
                raise ArgumentError(f"Only the process that opened '{self.uri}' can write to it.")
            # A forked child would otherwise move its parent's place in the file.
            inherited, self._lock = self._file, threading.RLock()
            self._attach()
            inherited.close()
        with self._lock:
            yield

    @contextlib.contextmanager
    def _reader(self) -> Iterator[ChunkReader]:
        with self._opened_for("r"):
            yield ChunkReader(self._file, self.uri)


class MXIndexedRecordIO(MXRecordIO):
    """Records with keys, which the text file `idx_path` lists. `keys` has them in the file's order."""

    _index_file: BinaryIO | None = None

    def __init__(
        self, idx_path: StrPath, uri: StrPath, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path = os.fspath(idx_path)
        self.key_type = key_type
        super().__init__(uri, flag)

    def open(self) -> None:
        super().open()
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        if self.writable:
            self._index_file = open(self.idx_path, "wb", 0)  # noqa: SIM115
            return
        with self._reader() as reader:
            for key, offset in read_index(self.idx_path, self.key_type, reader.size):
                self._remember(key, offset)

    def close(self) -> None:
        index_file, self._index_file = self._index_file, None
        try:
            super().close()
        finally:
            if index_file is not None:
                _close(index_file)

    def seek(self, idx: Any) -> None:
        """Make `read` continue with the record of key `idx`."""
        with self._opened_for("r"):
            self._position = self._offset_of(idx)

    def read_idx(self, idx: Any) -> bytes:
        """The record of key `idx`."""
        return self.read_at(self._offset_of(idx))

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Append a record under the key `idx`."""
        with self._opened_for("w"):
            assert self._index_file is not None
            key, offset = self.key_type(idx), self._position
            line = index_line(key, offset)
            self.write(buf)
            _append(self._index_file, line)
            self._remember(key, offset)

    def _remember(self, key: Any, offset: int) -> None:
        self.idx[key] = offset
        self.keys.append(key)

    def _offset_of(self, key: Any) -> int:
        if key not in self.idx:
            raise KeyError(f"'{self.idx_path}' has no key {key!r}. Its keys start with {self.keys[:3]}.")
        return self.idx[key]


def _close(file: BinaryIO) -> None:
    """Close a file once what was written to it is on disk. Pipes and devices have no disk."""
    with file:
        if file.writable() and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fsync(file.fileno())


def _append(file: BinaryIO, content: bytes) -> int:
    """Write all of `content`, or else leave the file as it was."""
    written = 0
    try:
        while written < len(content):
            written += file.write(content[written:])
    except OSError as error:
        with contextlib.suppress(OSError):
            file.truncate(file.seek(-written, os.SEEK_CUR))
        raise OSError(error.errno, error.strerror, file.name) from None
    return written
