"""`.safetensors` files, through the library of that name.

The format holds arrays by name. A list is stored under its positions, and marked in the metadata.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import Array, bfloat16
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.formats.params import MAX_RANK, storable
from gluonlike.formats.sparse import SparseValues
from gluonlike.support.files import StrPath, atomic_write

_LIST = {"gluonlike.layout": "list"}
_DTYPES = ("F32", "F64", "F16", "BF16", "U8", "I8", "I32", "I64", "BOOL")


def is_safetensors(head: bytes) -> bool:
    """Whether a file starts with the length of a JSON header, and then that header."""
    return head[4:9] == b"\0\0\0\0{"


def read_safetensors(path: StrPath) -> list[Array] | dict[str, Array]:
    """The arrays in a file, sorted by name."""
    import safetensors

    try:
        with safetensors.safe_open(os.fspath(path), "np") as file:
            arrays = _read_all(file, path)
            is_list = _LIST.items() <= (file.metadata() or {}).items()
    except FormatError:
        raise
    except (safetensors.SafetensorError, ValueError) as error:
        raise _error(path, f"it is cut short or damaged ({error}). Save or download it again") from None
    positions = [str(position) for position in range(len(arrays))]
    return [arrays[key] for key in positions] if is_list and arrays.keys() == set(positions) else arrays


def write_safetensors(path: StrPath, arrays: Sequence[Array] | Mapping[str, Array]) -> None:
    """Write a list or a dict of arrays. If that fails, the old file stays whole."""
    import safetensors.numpy

    named = {str(label): array for label, array in storable(arrays)}
    for name, array in named.items():
        if isinstance(array, SparseValues):
            raise ArgumentError(
                f"A .safetensors file cannot hold the {array.stype} array {name!r}. "
                "Save to a .params file, or convert it with tostype('default')."
            )
    if "__metadata__" in named:
        raise ArgumentError("A .safetensors file reserves the name '__metadata__'. Rename that array.")
    content = safetensors.numpy.save(named, None if isinstance(arrays, Mapping) else _LIST)
    with atomic_write(path) as file:
        file.write(content)


def _read_all(file: Any, path: StrPath) -> dict[str, Array]:
    names, dtypes = file.keys(), set()
    for name in names:
        header = file.get_slice(name)
        if header.get_dtype() not in _DTYPES:
            raise _error(path, f"array {name!r} is {header.get_dtype()}, not one of {', '.join(_DTYPES)}")
        if len(header.get_shape()) > MAX_RANK:
            raise _error(path, f"array {name!r} has more than {MAX_RANK} axes")
        dtypes.add(header.get_dtype())
    if "BF16" in dtypes:
        bfloat16()  # The library asks NumPy for it by name.
    return {name: np.require(file.get_tensor(name), requirements=["A", "C", "W"]) for name in names}


def _error(path: StrPath, fault: str) -> FormatError:
    return FormatError(f"Cannot read arrays from '{os.fspath(path)}': {fault}.")
