"""NVIDIA's C libraries, through ctypes. CuPy's wrappers of them cannot be recorded in a CUDA graph."""

import ctypes
import importlib
from enum import IntEnum
from typing import Any, NamedTuple

from gluonlike.errors import LibraryError
from gluonlike.kernels.cuda.device import cupy, per_gpu
from gluonlike.kernels.cuda.fast_paths import Unavailable


class VersionPart(IntEnum):
    MAJOR_VERSION = 0
    MINOR_VERSION = 1
    PATCH_LEVEL = 2


class Library(NamedTuple):
    name: str
    status_to_text: str
    """The name of that function."""

    def functions(self) -> Any:
        return _functions(self.name)

    def call(self, function: str, *arguments: object) -> None:
        """A Python int is passed as a C `int`, so any wider argument must be a ctypes value."""
        functions = self.functions()
        if status := getattr(functions, function)(*arguments):
            describe = getattr(functions, self.status_to_text)
            describe.restype = ctypes.c_char_p
            raise LibraryError(f"{function} returned {describe(status).decode()}.")

    def version(self) -> str:
        numbers = {part: ctypes.c_int() for part in VersionPart}
        for part, number in numbers.items():
            self.call(f"{self.name}GetProperty", part, ctypes.byref(number))
        return ".".join(str(number.value) for number in numbers.values())


def current_stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(cupy().cuda.get_current_stream().ptr)


def open_library(name: str) -> Any:
    pathfinder = importlib.import_module("cuda.pathfinder")  # It comes with CuPy.
    try:
        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(name).abs_path)
    except pathfinder.DynamicLibNotFoundError:
        raise Unavailable(f"{name} is not installed (the cuda12 and cuda13 extras bring it)") from None
    except (OSError, RuntimeError) as error:
        raise Unavailable(f"{name} cannot be loaded ({error})") from error


@per_gpu
def _functions(name: str) -> Any:
    return open_library(name)
