"""Where cached files live, and how to write a file without ever losing the old one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder named by `GLUONLIKE_CACHE`, or else the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("GLUONLIKE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("gluonlike")


@contextlib.contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once the block ends well and its bytes are on disk."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe has no old contents to keep, and must not be replaced by a file.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()  # Write through a symbolic link, as `open` does.
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    # Makes the rename durable. Windows and some network file systems cannot.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
