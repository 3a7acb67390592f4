"""Builds C++ source into a loaded library with g++."""

import ctypes
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support import cuda_cache as cache
from tests.support.shim.errors import CompileError

NATIVE = Path(__file__).parent / "native"

_OPTIONS = ("-std=c++17", "-shared", "-fPIC", "-pipe", "-x", "c++", "-", "-x", "none")
_SCHEDULER_OPTIONS = ("-O2", "-Wl,--no-as-needed", "-lm")
_KERNEL_OPTIONS = (
    "-Og",
    "-nostdinc",
    "-nostdlib",  # Linking is quicker, and the scheduler brings the C and mathematics libraries.
    "-fno-exceptions",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fvisibility=hidden",  # Otherwise templates of the same name share their __shared__ variables.
    "-Werror=return-type",
    "-fsanitize=thread,bounds",  # For the calls that native/accesses.h takes.
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
)


@functools.cache
def load_scheduler() -> ctypes.CDLL:
    return ctypes.CDLL(str(_scheduler_path()))


def load_kernel(source: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_build(source, (*_KERNEL_OPTIONS, str(_scheduler_path())))))


@functools.cache
def _scheduler_path() -> Path:
    return _build('#include "scheduler.cpp"', _SCHEDULER_OPTIONS)


def _build(source: str, options: tuple[str, ...]) -> Path:
    library = cache.entry_for(_toolchain(), *_OPTIONS, *options, source, suffix=".so")
    if library.exists():
        return library
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        output = Path(folder) / library.name
        command = ["g++", f"-I{NATIVE}", *_OPTIONS, *options, "-o", str(output)]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        if result.returncode:
            raise CompileError(f"g++ rejects the source:\n{result.stderr}")
        os.replace(output, library)
    return library


@functools.cache
def _toolchain() -> str:
    """Everything besides the source and the options that a library depends on."""
    if not shutil.which("g++"):
        raise FileNotFoundError("Running CUDA kernels on the host needs g++ 11 or later: apt install g++")
    version = subprocess.run(["g++", "--version"], capture_output=True, text=True, check=True).stdout
    return version + "".join(path.read_text() for path in sorted(NATIVE.iterdir()))
