"""Compiles CUDA C for real GPUs with NVIDIA's NVRTC, which needs neither a GPU nor a driver.

The library is called directly, because the stand-in may have taken CuPy's place.
"""

import ctypes
import functools
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from gluonlike.support.files import atomic_write
from tests.support import cuda_cache as cache

ARCHITECTURES = ("sm_80", "sm_90")

# CuPy's options for a RawKernel, then gluonlike's, and last one that asks for the assembler's report.
_OPTIONS = ("--std=c++17", "-ftz=true", "--fmad=false", "--ptxas-options=-v")
_REPORTED = (r"Used (\d+) registers", r"(\d+) bytes spill stores", r"(\d+) bytes stack frame")


class NvrtcError(Exception):
    """NVRTC is missing, or rejects the source."""


class Resources(NamedTuple):
    """What one thread of a kernel takes."""

    registers: int
    spilled_bytes: int
    stack_bytes: int
    """All that is in local memory: spills, and arrays whose indices are not constant."""


class Compiled(NamedTuple):
    cubin: bytes
    ptx: str
    resources: Resources


def check(code: str) -> dict[str, Resources]:
    """What `code` takes on each architecture, or `NvrtcError`. Successes are remembered."""
    found = {}
    for architecture in ARCHITECTURES:
        entry = cache.entry_for(_version(), *_options(architecture), code, suffix=".json")
        if not entry.exists():
            resources = compile_for(code, architecture).resources
            with atomic_write(entry, alone=True) as file:
                file.write(json.dumps(resources).encode())
        found[architecture] = Resources(*json.loads(entry.read_bytes()))
    return found


def compile_for(code: str, architecture: str) -> Compiled:
    """Compile `code` to machine code for an architecture such as `sm_90`."""
    library = _library()
    options = [option.encode() for option in _options(architecture)]
    program = ctypes.c_void_p()
    _require(library.nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"kernel.cu", 0, None, None))
    try:
        status = library.nvrtcCompileProgram(
            program, len(options), (ctypes.c_char_p * len(options))(*options)
        )
        log = (
            _fetch(program, library.nvrtcGetProgramLogSize, library.nvrtcGetProgramLog).decode().rstrip("\0")
        )
        if status:
            raise NvrtcError(f"NVRTC rejects the source for {architecture}:\n{log}\n{code}")
        return Compiled(
            _fetch(program, library.nvrtcGetCUBINSize, library.nvrtcGetCUBIN),
            _fetch(program, library.nvrtcGetPTXSize, library.nvrtcGetPTX).decode().rstrip("\0"),
            Resources(*(max(map(int, re.findall(pattern, log))) for pattern in _REPORTED)),
        )
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))


def _options(architecture: str) -> tuple[str, ...]:
    return (f"--gpu-architecture={architecture}", *_OPTIONS, f"-I{_headers()}")


def _fetch(program: ctypes.c_void_p, get_size: Callable[..., int], get_bytes: Callable[..., int]) -> bytes:
    size = ctypes.c_size_t()
    _require(get_size(program, ctypes.byref(size)))
    buffer = ctypes.create_string_buffer(size.value)
    _require(get_bytes(program, buffer))
    return buffer.raw


def _require(status: int) -> None:
    if status:
        raise NvrtcError(f"NVRTC failed with status {status}.")


@functools.cache
def _version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _require(_library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor)))
    return f"{major.value}.{minor.value}"


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        from cuda import pathfinder

        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    except (ImportError, RuntimeError) as error:
        raise NvrtcError(
            "NVRTC is not installed. `make test-cuda` sets up all that these tests need."
        ) from error


@functools.cache
def _headers() -> str:
    from cuda import pathfinder

    folder = pathfinder.find_nvidia_header_directory("cudart")
    if folder is None:
        raise NvrtcError(
            "The CUDA headers are not installed. `make test-cuda` sets up all that these tests need."
        )
    return folder
