"""A folder that keeps the compilers' results from one run of the tests to the next."""

import functools
import hashlib
import os
import tempfile
from pathlib import Path


def entry_for(*inputs: str, suffix: str) -> Path:
    """The file for a result that depends on `inputs` alone. It may not exist yet."""
    return _folder() / (hashlib.sha256("\0".join(inputs).encode()).hexdigest() + suffix)


@functools.cache
def _folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"gluonlike-cuda-tests-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    # Libraries are loaded from here, so nobody else may have put them there.
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    return folder
