"""The on-disk cache of compiled objects. An unreadable or corrupt entry counts as a miss.

An object's key is a hash of its IR. As in ccache's direct mode, a manifest leads from a variant's options
to the keys of its objects, for as long as the code that generates IR stays the same.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path

import llvmlite
from llvmlite.binding import llvm_version_info

from gluonlike.kernels.cpu.llvm.target import Target
from gluonlike.support.files import atomic_write, cache_folder

_DIGEST_SIZE = hashlib.sha256().digest_size


def _generators() -> Iterator[bytes]:
    """The source of all that generates IR. Kernels take formulas from `ops`."""
    for part in "kernels", "ops":
        for folder, _, names in sorted(os.walk(Path(__file__).parents[3] / part)):
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    yield file.read()


# Read on import, so that it describes the code that this process runs.
_GENERATORS_DIGEST = hashlib.sha256(b"".join(_generators())).hexdigest()
_HAS_SOURCE = hashlib.sha256().hexdigest() != _GENERATORS_DIGEST


def manifest_key(emit: Callable[..., None], target: Target, options: Mapping[str, Hashable]) -> str | None:
    """None for a function from outside the package, whose changes could not be noticed."""
    if not _HAS_SOURCE or not emit.__module__.startswith("gluonlike.kernels.cpu."):
        return None
    versions = _GENERATORS_DIGEST, llvmlite.__version__, llvm_version_info
    recipe = repr((emit.__module__, emit.__qualname__, target, options, versions))
    return f"manifest_{hashlib.sha256(recipe.encode()).hexdigest()[:32]}"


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
