"""Atomic file writes, and the location of the cache folder."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, cast

from gluonlike.support.atomic_commit import StagedFile, commit, finish_commit, finish_commits, sweep_once

StrPath = str | os.PathLike[str]

_waiting: ContextVar[dict[Path, StagedFile] | None] = ContextVar("waiting", default=None)
"""The files that the innermost `save_together` has written, by their targets."""


def cache_folder() -> Path:
    """The folder named by `GLUONLIKE_CACHE`, or else the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("GLUONLIKE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("gluonlike")


class AtomicFile:
    """An atomic write: `file` replaces `path` at `finish`, and is discarded by `abandon`."""

    def __init__(self, path: StrPath, buffering: int = -1) -> None:
        self._path = path
        # A device or a pipe has no old contents to keep, and must not be replaced by a file.
        is_stream = os.path.exists(path) and not os.path.isfile(path)
        self._staged = staged = None if is_stream else StagedFile.beside(_behind_links(path))
        if staged:
            sweep_once(staged.target.parent)
        with self.naming_errors():
            place, mode = (staged.partial, "xb") if staged else (path, "wb")
            self.file = cast(BinaryIO, open(place, mode, buffering))  # noqa: SIM115

    def finish(self, alone: bool = False) -> None:
        """Commit the file once it is on disk. Within `save_together` that waits, unless it goes `alone`."""
        staged = self._staged
        try:
            with self.naming_errors():
                with self.file:
                    if staged is None:
                        return
                    self.file.flush()
                    os.fsync(self.file.fileno())
                with contextlib.suppress(FileNotFoundError):
                    staged.partial.chmod(staged.target.stat().st_mode)
                if alone or (waiting := _waiting.get()) is None:
                    commit([staged])
                    return
            if earlier := waiting.get(staged.target):
                earlier.discard()
            waiting[staged.target] = staged
        except BaseException:
            self.abandon()
            raise
        finally:
            self._staged = None

    def abandon(self) -> None:
        """Drop the new contents, unless they are finished."""
        with contextlib.suppress(OSError):
            self.file.close()
        if self._staged:
            self._staged.discard()

    @contextlib.contextmanager
    def naming_errors(self) -> Iterator[None]:
        """A scope whose errors about this file carry the name that the user gave it."""
        try:
            yield
        except OSError as error:
            if error.errno and error.filename in (None, *map(str, self._staged or ())):
                raise OSError(error.errno, error.strerror, os.fspath(self._path)) from None
            raise


@contextlib.contextmanager
def atomic_write(path: StrPath, *, alone: bool = False) -> Iterator[BinaryIO]:
    """Open an `AtomicFile`, which is finished if the block ends well."""
    atomic = AtomicFile(path)
    try:
        with atomic.naming_errors():
            yield atomic.file
        atomic.finish(alone)
    finally:
        atomic.abandon()


@contextlib.contextmanager
def save_together() -> Iterator[None]:
    """An atomic commit of the files saved in this scope: later reads see all the new ones, or all the old.

    The files appear when the outermost such block ends, and not at all if it raises.
    """
    outer = _waiting.get()
    waiting: dict[Path, StagedFile] = {}
    token = _waiting.set(waiting)
    try:
        yield
    except BaseException:
        for staged in waiting.values():
            staged.discard()
        raise
    finally:
        _waiting.reset(token)
    if outer is not None:
        for target in outer.keys() & waiting.keys():
            outer[target].discard()
        outer.update(waiting)
    elif waiting:
        commit(list(waiting.values()))


def settled(path: StrPath) -> StrPath:
    """`path`, after recovery from any `save_together` that was killed during its commit."""
    if (target := _behind_links(path)).name:
        finish_commit(target)
    return path


def settled_names(folder: StrPath) -> list[str]:
    """The names in a folder, after recovery from any `save_together` that was killed there."""
    finish_commits(Path(folder))
    return os.listdir(folder)


def _behind_links(path: StrPath) -> Path:
    return Path(os.fsdecode(os.path.realpath(path)))  # Write through a symbolic link, as `open` does.
