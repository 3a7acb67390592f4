"""Where cached files live, and how to write a file without ever losing the old one."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from gluonlike.core.staging import Staged, commit, finish_commit, sweep_once

StrPath = str | os.PathLike[str]

_waiting: ContextVar[dict[Path, Staged] | None] = ContextVar("waiting", default=None)
"""The files that the innermost `save_together` has written, by their targets."""


def cache_folder() -> Path:
    """The folder named by `GLUONLIKE_CACHE`, or else the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("GLUONLIKE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("gluonlike")


@contextlib.contextmanager
def atomic_write(path: StrPath, *, alone: bool = False) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once the block ends well and its bytes are on disk.

    Within `save_together` it waits for the end of that block, unless it is written `alone`.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe has no old contents to keep, and must not be replaced by a file.
        with open(path, "wb") as stream:
            yield stream
        return
    staged = Staged.beside(_behind_links(path))
    sweep_once(staged.target.parent)
    try:
        with open(staged.partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            staged.partial.chmod(staged.target.stat().st_mode)
        if alone or (waiting := _waiting.get()) is None:
            commit([staged])
        else:
            if earlier := waiting.get(staged.target):
                earlier.discard()
            waiting[staged.target] = staged
    except BaseException as error:
        staged.discard()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(staged.partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextlib.contextmanager
def save_together() -> Iterator[None]:
    """A scope whose saved files count as one: gluonlike later reads all the new ones, or all the old.

    The files appear when the outermost such block ends, and not at all if it raises.
    """
    outer = _waiting.get()
    waiting: dict[Path, Staged] = {}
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
        try:
            commit(list(waiting.values()))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(next(iter(waiting)))) from None


def settled(path: StrPath) -> StrPath:
    """`path`, ready to be read: a `save_together` that was killed among its renames is finished first."""
    if (target := _behind_links(path)).name:
        finish_commit(target)
    return path


def _behind_links(path: StrPath) -> Path:
    return Path(os.fsdecode(os.path.realpath(path)))  # Write through a symbolic link, as `open` does.
