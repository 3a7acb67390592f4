"""Reading and writing `.rec` files, in order or by key."""

import atexit
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Self

from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.formats.recordio.chunks import ChunkReader, encode_record
from gluonlike.formats.recordio.index import index_line, read_index
from gluonlike.support.files import AtomicFile, StrPath, save_together, settled

_writers: "weakref.WeakKeyDictionary[MXRecordIO, int]" = weakref.WeakKeyDictionary()
"""Each writer, with `_uncaught_error()` as it was at its opening."""


class MXRecordIO:
    """A file of byte strings, opened for reading (`flag` "r") or writing ("w").

    A reader can be shared by threads, pickled, and used after `fork`. A writer's file replaces the old one
    when it is closed, or when the program ends without an error. Each record goes to the system at once, so a
    full disk is reported by the `write` that meets it.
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
        """Start at the beginning. A writer drops the records that it has not yet saved with `close`."""
        self._abandon()
        self._position = 0
        if self.writable:
            self._start_writing()
            return
        if any(writer._is_writing and writer._path == self._path for writer in list(_writers)):
            raise ArgumentError(f"'{self.uri}' is still being written. Call close() on its writer first.")
        self._attach()
        ChunkReader(self._file, self.uri).check_start()

    def close(self) -> None:
        """Close the file. A writer's records are on disk after this, in place of the old ones."""
        try:
            if self._is_writing:
                with save_together():
                    for output in self._outputs:
                        output.finish()
        finally:
            self._abandon()

    def reset(self) -> None:
        """Go back to the first record. A writer starts afresh."""
        self.open()

    def write(self, buf: bytes) -> None:
        """Append one record."""
        try:
            record = bytes(memoryview(buf))
        except TypeError:
            raise DTypeError(f"A record is bytes, but got {type(buf).__name__}. Encode it first.") from None
        with self._opened_for("w"):
            self._position += _append(self._outputs[0], encode_record(record))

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

    def __exit__(self, kind: object, *rest: object) -> None:
        if kind is None:
            self.close()
        else:
            self._abandon()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise ArgumentError(f"Cannot copy the writer of '{self.uri}': two would overwrite each other.")
        return {
            name: value for name, value in vars(self).items() if name not in ("_file", "_lock", "_outputs")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_open=False, _lock=threading.RLock())
        if state["is_open"]:
            self._attach()

    @property
    def _is_writing(self) -> bool:
        return self.is_open and self.writable and self.pid == os.getpid()

    def _output_paths(self) -> list[str]:
        return [self.uri]

    def _start_writing(self) -> None:
        self._outputs: list[AtomicFile] = []
        self.pid, self.is_open = os.getpid(), True
        try:
            for path in self._output_paths():
                # Unbuffered, because a forked child would write out its copy of a buffer.
                self._outputs.append(AtomicFile(path, buffering=0))
        except BaseException:
            self._abandon()
            raise
        _writers[self] = _uncaught_error()

    def _abandon(self) -> None:
        """Close without saving. A forked child leaves its parent's files alone."""
        is_own, was_open, self.is_open = self._is_writing, self.is_open, False
        if was_open and not self.writable:
            self._file.close()
        elif was_open:
            for output in self._outputs:
                (output.abandon if is_own else output.file.close)()

    def _attach(self) -> None:
        self._file: BinaryIO = open(settled(self._path), "rb", 0)  # noqa: SIM115
        self.pid, self.is_open = os.getpid(), True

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
            return
        with self._reader() as reader:
            for key, offset in read_index(self.idx_path, self.key_type, reader.size):
                self._remember(key, offset)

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
            key, offset = self.key_type(idx), self._position
            line = index_line(key, offset)
            self.write(buf)
            _append(self._outputs[1], line)
            self._remember(key, offset)

    def _output_paths(self) -> list[str]:
        return [self.uri, self.idx_path]

    def _remember(self, key: Any, offset: int) -> None:
        self.idx[key] = offset
        self.keys.append(key)

    def _offset_of(self, key: Any) -> int:
        if key not in self.idx:
            raise KeyError(f"'{self.idx_path}' has no key {key!r}. Its keys start with {self.keys[:3]}.")
        return self.idx[key]


def _append(output: AtomicFile, content: bytes) -> int:
    """Write all of `content`, or else leave the file as it was."""
    file, written = output.file, 0
    try:
        while written < len(content):
            written += file.write(content[written:])
    except OSError:
        with contextlib.suppress(OSError):
            file.truncate(file.seek(-written, os.SEEK_CUR))
        with output.naming_errors():
            raise
    return written


def _uncaught_error() -> int:
    """Changes when an exception ends the program. At a prompt or in a notebook, none does."""
    return 0 if hasattr(sys, "ps1") else id(getattr(sys, "last_value", None))


@atexit.register
def _end_writers() -> None:
    """Scripts often leave their writers open. One that crashed has only some of its records."""
    for writer, error in list(_writers.items()):
        (writer.close if error == _uncaught_error() else writer._abandon)()
