"""Atomic multi-file commit: staged files replace their targets all together, or not at all.

A file system renames one file at a time, so the first file's rename is the commit point. Each other file
has a journal record (a "note"), which says that its own rename is due once the first partial file is gone.
Old versions are moved aside beforehand, so the visible files never mix old and new. After a crash, the next
reader or writer of such a file finds the note, and rolls the commit forward or back.
"""

import contextlib
import functools
import json
import os
import re
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

_ABANDONED_AFTER_SECONDS = 24 * 3600
_LEFTOVER = re.compile(r"\..+\.[0-9a-f]{8}\.(partial|pending|old)", re.DOTALL)


class StagedFile(NamedTuple):
    """The hidden file `partial`, which is to replace `target`."""

    target: Path
    partial: Path

    @classmethod
    def beside(cls, target: Path) -> Self:
        return cls(target, _hidden(target, os.urandom(4).hex(), "partial"))

    @property
    def old(self) -> Path:
        """Where the old version waits during a commit."""
        return self.partial.with_suffix(".old")

    def discard(self) -> None:
        _remove(self.partial)


def commit(files: Sequence[StagedFile]) -> None:
    """Rename staged files, already on disk, over their targets: all of them, or if that fails, none."""
    is_one_rename = len(files) == 1 and not _note_of(files[0].target).exists()
    with locked([] if is_one_rename else [file.target.parent for file in files]):
        _commit(files)


def _commit(files: Sequence[StagedFile]) -> None:
    first, *others = files
    has_failed, file = False, first
    try:
        for file in files:
            _obey(_note_of(file.target))
            _remove(_note_of(file.target))
        for file in others:
            _write_note(file, first)
        _sync_folders(others)
        for file in others:
            with contextlib.suppress(FileNotFoundError):
                file.target.replace(file.old)  # Windows refuses an open file now, before the decision.
        if others:
            _sync_folders(files)
        file = first
        first.partial.replace(first.target)
    except OSError as error:
        has_failed = True
        may_be_open = sys.platform == "win32" and isinstance(error, PermissionError)
        hint = ". If a program has the file open, close it there" if may_be_open else ""
        raise OSError(error.errno, f"{error.strerror}{hint}", str(file.target)) from None
    finally:
        # The disk says how far it got, because Ctrl-C can arrive just after the rename.
        if has_failed or first.partial.exists():
            for file in others:
                _restore(file)
                _remove(_note_of(file.target))
                file.discard()
            first.discard()
        else:
            _sync_folders([first])
            for file in others:
                _obey(_note_of(file.target))


def finish_commit(target: Path) -> None:
    """Crash recovery: roll an interrupted commit of `target` forward or back, to match the other files."""
    _settle(_note_of(target))


def finish_commits(folder: Path) -> None:
    """`finish_commit` for every file of a folder, whose names are about to be listed."""
    for note in folder.glob(".*.pending"):
        _settle(note)


@functools.lru_cache(maxsize=256)
def sweep_once(folder: Path) -> None:
    """Delete stale files of killed writers. Listing a large folder is too slow to do at every write."""
    with contextlib.suppress(OSError):
        leftovers = [folder / name for name in os.listdir(folder) if _LEFTOVER.fullmatch(name)]
        # Notes go first: without its partial file, an undecided commit would look decided.
        for note in (path for path in leftovers if path.suffix == ".pending"):
            _settle(note)
            if note.exists() and not _is_abandoned(note):
                return
            _remove(note)
        for partial in leftovers:
            if _is_abandoned(partial):
                _remove(partial)


def _write_note(file: StagedFile, first: StagedFile) -> None:
    decider = os.path.relpath(first.partial, file.target.parent)  # The folder may be moved.
    with open(_note_of(file.target), "w", encoding="ascii") as note:
        json.dump([file.target.name, file.partial.name, decider], note)
        note.flush()
        os.fsync(note.fileno())


def _settle(note: Path) -> None:
    if os.path.exists(note):
        with locked([note.parent]):
            _obey(note)


def _obey(note: Path) -> None:
    try:
        name, partial_name, decider = map(os.fspath, json.loads(note.read_bytes()))
        file = StagedFile(note.with_name(name), note.with_name(partial_name))
        is_due = not (note.parent / decider).exists()
    except (OSError, ValueError, TypeError, RecursionError):
        return  # There is no note, or its writer died before it moved anything.
    # A folder from elsewhere may hold any note. It can only move a file's own hidden versions.
    is_own = note == _note_of(file.target) and partial_name.startswith(_prefix(file.target))
    if not is_own or not _LEFTOVER.fullmatch(partial_name):
        return
    if not is_due:
        _restore(file)  # The note stays: its writer may be alive, on a machine that the lock does not reach.
        return
    with contextlib.suppress(FileNotFoundError):
        file.partial.replace(file.target)
    _sync_folders([file])
    _remove(file.old)
    _remove(note)


def _restore(file: StagedFile) -> None:
    if not file.target.exists():
        with contextlib.suppress(FileNotFoundError):
            file.old.replace(file.target)


@contextlib.contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Keep other threads and processes from committing in these folders. Death frees the locks."""
    with contextlib.ExitStack() as stack:
        for folder in sorted(set(folders)):
            with contextlib.suppress(OSError):  # Some file systems have no locks.
                _lock(folder, stack)
        yield


if sys.platform == "win32":

    def _lock(folder: Path, stack: contextlib.ExitStack) -> None:
        import msvcrt

        descriptor = os.open(folder / ".gluonlike.lock", os.O_CREAT | os.O_RDWR | os.O_TEMPORARY)
        stack.callback(os.close, descriptor)
        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)

else:

    def _lock(folder: Path, stack: contextlib.ExitStack) -> None:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A forked child shares the descriptor.


def _note_of(target: Path) -> Path:
    return _hidden(target, f"{zlib.crc32(os.fsencode(target.name)):08x}", "pending")


def _hidden(target: Path, token: str, kind: str) -> Path:
    return target.with_name(f"{_prefix(target)}{token}.{kind}")


def _prefix(target: Path) -> str:
    return f".{target.name[:50]}."  # A name has at most 255 bytes, and a character up to four.


def _is_abandoned(path: Path) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _sync_folders(files: Sequence[StagedFile]) -> None:
    # Makes new names durable. Windows and some network file systems cannot.
    for folder in {file.target.parent for file in files}:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
