"""What the headers in NVIDIA's wheels declare, and libraries whose calls are held against that."""

import ctypes
import functools
import re
from pathlib import Path

from tests.support.standin.hardware import Misuse

_HEADERS = {
    "cublas": [("cublas", "cublas_api.h"), ("cudart", "library_types.h")],
    "cudnn": [("cudnn", "cudnn_graph.h")],
}
_POINTERS = ctypes.c_void_p, ctypes.Array, type(ctypes.byref(ctypes.c_int())), type(None)
_WIDE = {"int64_t": ctypes.c_int64, "long long int": ctypes.c_longlong, "size_t": ctypes.c_size_t}


class Refusal(Exception):
    """The library returns the status that is named."""


@functools.cache
def _text(library):
    from cuda import pathfinder

    paths = (Path(pathfinder.find_nvidia_header_directory(owner), file) for owner, file in _HEADERS[library])
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(path.read_text() for path in paths), flags=re.DOTALL)


@functools.cache
def enums(library):
    """For each enumeration, the numbers of its members."""
    found = {}
    for body, name in re.findall(r"typedef enum[^{;]*\{(.*?)\}\s*(\w+)", _text(library), re.DOTALL):
        members, number = found.setdefault(name, {}), -1
        for member, given in re.findall(r"(\w+)[^,=]*(?:=\s*(-?\w+))?[^,]*", body):
            number = members.get(given) if given[:1].isalpha() else int(given, 0) if given else number + 1
            members[member] = number
    return found


def constants(library):
    return {name: number for members in enums(library).values() for name, number in members.items()}


def name_of(library, enum, number):
    for name, each in enums(library)[enum].items():
        if each == number:
            return name
    raise Misuse(f"{number} is no {enum}.")


@functools.cache
def parameter_types(library, function):
    declared = re.search(rf"WINAPI\s+{function}\((.*?)\)", _text(library), re.DOTALL)
    return [re.sub(r"\bconst\b|\w+\s*$", "", each).strip() for each in declared[1].split(",")]


@functools.cache
def real_library(name):
    from cuda import pathfinder

    return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(name).abs_path)


class EmulatedLibrary:
    """Looks like a `CDLL`. The functions of `emulation` get enumerations by name, and plain numbers.

    The real library answers for any function that it lacks.
    """

    def __init__(self, name, emulation):
        self._name, self._emulation = name, emulation

    def __getattr__(self, function):
        real = getattr(real_library(self._name), function)
        if not hasattr(self._emulation, function):
            return real

        def call(*arguments):
            types = parameter_types(self._name, function)
            if len(types) != len(arguments):
                raise Misuse(f"{function} takes {len(types)} arguments, but got {len(arguments)}.")
            try:
                return getattr(self._emulation, function)(*map(self._decode, types, arguments)) or 0
            except Refusal as refusal:
                return constants(self._name)[f"{self._name.upper()}_STATUS_{refusal}"]

        return call

    def _decode(self, type, argument):
        if type == "int" or type in enums(self._name):
            if isinstance(argument, int) and ctypes.c_int(argument).value == argument:
                return argument if type == "int" else name_of(self._name, type, argument)
        elif type in _WIDE:
            if isinstance(argument, _WIDE[type]):
                return argument.value
        elif isinstance(argument, _POINTERS):
            return (
                (argument.value or 0)
                if isinstance(argument, ctypes.c_void_p)
                else getattr(argument, "_obj", argument)
            )
        raise Misuse(f"ctypes would not pass {argument!r} as a {type}.")
