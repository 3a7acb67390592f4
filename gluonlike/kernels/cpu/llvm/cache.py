"""The on-disk cache of compiled objects. An unreadable or corrupt entry counts as a miss."""

import contextlib
import hashlib
from pathlib import Path

from gluonlike.support.files import atomic_write, cache_folder

_DIGEST_SIZE = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    try:
        stored = _path(key).read_bytes()
    except OSError:
        return None
    digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    return code if digest == _digest(key, code) else None


def store(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError):
        _path(key).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(_path(key), alone=True) as file:
            file.write(_digest(key, code) + code)


def _path(key: str) -> Path:
    return cache_folder() / "kernels" / key


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
