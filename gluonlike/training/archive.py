"""Files of plain data and arrays: versioned, checksummed, replaced atomically and free of code.

Such a file is a zip archive of `contents.json` and one `.npy` file per array. In the JSON, every object
below the top has one key that says what it stands for, such as `{"tuple": [1, 2]}` or `{"numpy": "0.npy"}`.
"""

import copy
import io
import json
import os
import zipfile
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from gluonlike import nd
from gluonlike.core.tree import map_arrays
from gluonlike.core.types import Array, bfloat16, is_bfloat16
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault
from gluonlike.formats.npz import SIGNS_OF_DAMAGE, Members
from gluonlike.nd import NDArray
from gluonlike.support.files import StrPath, atomic_write, settled

_CONTENTS = "contents.json"


def is_plain(value: Any) -> bool:
    """Whether `value` is made only of numbers, strings, None and arrays, in lists, tuples and dicts."""
    if type(value) is dict:
        return all(map(is_plain, value.items()))
    if type(value) in (tuple, list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_ | np.ndarray | NDArray)


def duplicate(value: Any) -> Any:
    """A copy of plain data that shares nothing with it."""
    return map_arrays(copy.deepcopy, value, NDArray | np.ndarray)


@dataclass(frozen=True)
class ArchiveFormat:
    """One kind of file. `name` tells it from the others, in the file and in messages."""

    name: str
    version: int

    def write(self, path: StrPath, data: Any) -> None:
        """Save `data`. If that fails, the old file stays whole."""
        with atomic_write(path) as file:
            self._write_to(file, data)

    def read(self, path: StrPath) -> Any:
        """What `write` saved. A file that is damaged, newer or of another kind raises `FormatError`."""
        with open(settled(path), "rb") as file:
            return self._read_from(file, f"'{os.fspath(path)}'")

    def dumps(self, data: Any) -> bytes:
        """The bytes that `write` would save."""
        self._write_to(file := io.BytesIO(), data)
        return file.getvalue()

    def loads(self, content: bytes, source: str) -> Any:
        """`read`, from bytes that messages call `source`."""
        return self._read_from(io.BytesIO(content), source)

    def _write_to(self, file: BinaryIO, data: Any) -> None:
        arrays: dict[str, Array] = {}
        contents = {
            "format": f"gluonlike {self.name}",
            "version": self.version,
            "data": _encode(data, arrays),
        }
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_CONTENTS), json.dumps(contents))
            for name, array in arrays.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    def _read_from(self, file: BinaryIO, source: str) -> Any:
        head = file.read(HEAD_SIZE)
        try:
            size = file.seek(0, os.SEEK_END)
            with zipfile.ZipFile(file) as archive:
                members = Members(archive, size)
                contents = json.loads(members.take(_CONTENTS))
                if contents["format"] != f"gluonlike {self.name}":
                    problem = f"its format is {contents['format']!r}"
                elif contents["version"] > self.version:
                    problem = f"it has format version {contents['version']}. Upgrade gluonlike"
                else:
                    return _decode(contents["data"], members)
        except SIGNS_OF_DAMAGE:
            problem = _fault_of(head)
        raise FormatError(f"Cannot read {source} as gluonlike {self.name}: {problem}.")


def _fault_of(head: bytes) -> str:
    if head.startswith(b"\x80"):
        return "it is a pickle, which can run code"
    if head and not head.startswith(b"PK") and (fault := lookalike_fault(head)):
        return fault
    return (
        "it is damaged or another kind of file" if head else "it is empty, so it was damaged or never written"
    )


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, NDArray | np.ndarray | np.number | np.bool_):
        name = f"{len(arrays)}.npy"
        arrays[name] = np.asarray(value)
        if is_bfloat16(arrays[name].dtype):  # NumPy's format has no name for it.
            arrays[name] = arrays[name].view(np.uint16)
            return {"bfloat16 nd" if isinstance(value, NDArray) else "bfloat16 numpy": name}
        return {
            "nd"
            if isinstance(value, NDArray)
            else "numpy"
            if isinstance(value, np.ndarray)
            else "scalar": name
        }
    if isinstance(value, dict):
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, tuple | list):
        items = [_encode(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if value is None or isinstance(value, int | float | str):
        return value
    raise ArgumentError(f"Only plain data and arrays can be saved, but got {type(value).__name__}.")


def _decode(value: Any, archive: Members) -> Any:
    match value:
        case list():
            return [_decode(item, archive) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case {"numpy": name}:
            return archive.take_array(name)
        case {"scalar": name}:
            return archive.take_array(name)[()]
        case {"bfloat16 numpy": name}:
            return archive.take_array(name).view(bfloat16())
        case {"bfloat16 nd": name}:
            return nd.array(archive.take_array(name).view(bfloat16()), dtype=bfloat16())
        case {"nd": name}:
            array = archive.take_array(name)
            return nd.array(array, dtype=array.dtype)
    return value
