"""New contents that wait beside a file, and how several of them take their places as one.

A file system renames one file at a time. So the rename of the first file decides for all: each of the
others has a note, which says that its own rename is due once the first one's partial file is gone.
If the writer dies between renames, whoever next reads or writes such a file finds the note and finishes.
"""

import contextlib
import functools
import json
import os
import re
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

_ABANDONED_AFTER_SECONDS = 24 * 3600
_LEFTOVER = re.compile(r"\..+\.[0-9a-f]{8}\.(partial|pending)", re.DOTALL)


class Staged(NamedTuple):
    """The hidden file `partial`, which is to replace `target`."""

    target: Path
    partial: Path

    @classmethod
    def beside(cls, target: Path) -> Self:
        return cls(target, _hidden(target, os.urandom(4).hex(), "partial"))

    def discard(self) -> None:
        _remove(self.partial)


def commit(files: Sequence[Staged]) -> None:
    """Put files whose bytes are on disk in their places: all of them, or if that fails, none."""
    first, *others = files
    has_failed = False
    try:
        for file in files:
            _forget_earlier_commit(file.target)
        for file in others:
            _write_note(file, first)
        if others:
            _sync_folders(files)
        first.partial.replace(first.target)
    except OSError:
        has_failed = True
        raise
    finally:
        # The disk says how far it got, because Ctrl-C can arrive just after the rename.
        if has_failed or first.partial.exists():
            for file in others:
                _remove(_note_of(file.target))
                file.discard()
            first.discard()
        else:
            _sync_folders([first])
            for file in others:
                finish_commit(file.target)


def finish_commit(target: Path) -> None:
    """Give `target` its new contents, if they were decided on and are still waiting."""
    _obey(_note_of(target))


@functools.lru_cache(maxsize=256)
def sweep_once(folder: Path) -> None:
    """Delete what killed writers left long ago. Listing a large folder is too slow for every write."""
    with contextlib.suppress(OSError):
        leftovers = [folder / name for name in os.listdir(folder) if _LEFTOVER.fullmatch(name)]
        # Notes go first: without its partial file, an undecided commit would look decided.
        for note in (path for path in leftovers if path.suffix == ".pending"):
            _obey(note)
            if note.exists() and not _is_abandoned(note):
                return
            _remove(note)
        for partial in leftovers:
            if _is_abandoned(partial):
                _remove(partial)


def _write_note(file: Staged, first: Staged) -> None:
    decider = os.path.relpath(first.partial, file.target.parent)  # The folder may be moved.
    with open(_note_of(file.target), "w", encoding="ascii") as note:
        json.dump([file.target.name, file.partial.name, decider], note)
        note.flush()
        os.fsync(note.fileno())


def _obey(note: Path) -> None:
    try:
        name, partial_name, decider = json.loads(note.read_bytes())
        file = Staged(note.with_name(name), note.with_name(partial_name))
        is_due = not (note.parent / decider).exists()
    except (OSError, ValueError, TypeError, RecursionError):
        return  # There is no note, or its writer died before it decided anything.
    # A folder from elsewhere may hold any note. It can only move a file's own partial file.
    is_own = note == _note_of(file.target) and partial_name.startswith(_prefix(file.target))
    if is_due and is_own and _LEFTOVER.fullmatch(partial_name):
        with contextlib.suppress(FileNotFoundError):  # Another reader was quicker.
            file.partial.replace(file.target)
        _sync_folders([file])
        _remove(note)


def _forget_earlier_commit(target: Path) -> None:
    finish_commit(target)
    _remove(_note_of(target))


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


def _sync_folders(files: Sequence[Staged]) -> None:
    # Makes new names durable. Windows and some network file systems cannot.
    for folder in {file.target.parent for file in files}:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
