"""MXNet's `.params` files, as written by `nd.save` and `save_parameters`.

A file is a header, a counted list of array records and a counted list of names, all little-endian.
"""

import io
import math
import os
import struct
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gluonlike.core.errors import ArgumentError, DTypeError, FormatError, ShapeError
from gluonlike.core.files import StrPath, atomic_write

Array = NDArray[Any]

_FILE_MAGIC = struct.pack("<Q", 0x112)
_VERSION_1, _VERSION_2, _VERSION_3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE = 0
_SPARSE_KINDS = {1: "row_sparse", 2: "csr"}
_CPU = 1
_DTYPE_NAMES = ("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool")  # By code.
_BFLOAT16 = 12
_MAX_RANK = 32
_SMALLEST_RECORD = 20  # Version 0 with one empty dimension.

_LOOKALIKES = {
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<": "it is an HTML or XML page, probably left by a failed download. Download it again",
    b"{": "it is JSON, perhaps the model's symbol file. Pass the .params file",
    b"PK\x03\x04": "it is a zip archive. If it holds a .params file, unpack it first",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first",
}


def read_params(path: StrPath) -> list[Array] | dict[str, Array]:
    """Read the arrays in a file: a dict if they have names, else a list.

    The arrays are writable and C-contiguous. bfloat16, which NumPy lacks, widens exactly to float32.
    A file that is damaged, or of another kind, raises `FormatError`.
    """
    with open(path, "rb") as file:
        # A pipe has no size to check against until it has been read.
        return _Reader(file if file.seekable() else io.BytesIO(file.read()), os.fspath(path)).read_file()


def write_params(path: StrPath, arrays: Sequence[Array] | Mapping[str, Array]) -> None:
    """Write a list or a dict of arrays that MXNet can load. If that fails, the old file stays whole.

    The format has no scalars, so an array of shape () is stored with shape (1,).
    """
    labelled = list(arrays.items() if isinstance(arrays, Mapping) else enumerate(arrays))
    names = [_encode_name(name) for name in arrays] if isinstance(arrays, Mapping) else []
    with atomic_write(path) as file:
        file.write(_FILE_MAGIC + struct.pack("<QQ", 0, len(labelled)))
        for label, array in labelled:
            _write_array(file, np.atleast_1d(array), label)
        file.write(struct.pack("<Q", len(names)))
        for name in names:
            file.write(struct.pack("<Q", len(name)) + name)


def _encode_name(name: object) -> bytes:
    if not isinstance(name, str):
        raise ArgumentError(f"Arrays are saved under names that are strings, but got the key {name!r}.")
    return name.encode()


def _write_array(file: BinaryIO, array: Array, label: object) -> None:
    if array.dtype.name not in _DTYPE_NAMES:
        raise DTypeError(
            f"Cannot save array {label!r}: a .params file cannot hold {array.dtype.name}. "
            f"Convert it to one of {', '.join(_DTYPE_NAMES)}."
        )
    if array.ndim > _MAX_RANK:
        raise ShapeError(f"Cannot save array {label!r}: it has {array.ndim} axes, the limit is {_MAX_RANK}.")
    file.write(struct.pack(f"<Iii{array.ndim}q", _VERSION_2, _DENSE, array.ndim, *array.shape))
    file.write(struct.pack("<iii", _CPU, 0, _DTYPE_NAMES.index(array.dtype.name)))
    file.write(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).data)


class _Reader:
    """Reads one file, and believes no count or size that the rest of the file cannot hold."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self._name = name
        self._size = file.seek(0, os.SEEK_END)
        file.seek(0)

    def read_file(self) -> list[Array] | dict[str, Array]:
        self._check_magic()
        _reserved, count = self._unpack("<QQ", "the header")
        self._require(count * _SMALLEST_RECORD, f"its list of {count:,} arrays")
        arrays = [self._read_array(f"array {number} of {count}") for number in range(1, count + 1)]
        (name_count,) = self._unpack("<Q", "the list of names")
        if name_count == 0:
            return arrays
        if name_count != count:
            raise self._error(f"it has {count:,} arrays but {name_count:,} names, so it is damaged")
        named: dict[str, Array] = {}
        for array in arrays:
            name = self._read_name()
            if name in named:
                raise self._error(f"two arrays are named {name!r}")
            named[name] = array
        return named

    def _check_magic(self) -> None:
        start = self._file.read(256)
        if not start:
            raise self._error("it is empty. Save or download it again")
        if not _FILE_MAGIC.startswith(start[: len(_FILE_MAGIC)]):
            for signature, fault in _LOOKALIKES.items():
                if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(signature):
                    raise self._error(fault)
            raise self._error(f"it is not an MXNet .params file (it starts with {start[:8]!r})")
        self._file.seek(0)
        self._unpack("<Q", "the header")

    def _read_array(self, what: str) -> Array:
        shape = self._read_shape(what)
        _device_type, _device_id, code = self._unpack("<iii", what)
        if code == _BFLOAT16:
            widened = self._read_values(shape, "uint16", what).astype(np.uint32)
            widened <<= 16
            return widened.view(np.float32)
        if not 0 <= code < len(_DTYPE_NAMES):
            raise self._error(f"{what} has the unknown type code {code}, so the file is damaged")
        if _DTYPE_NAMES[code] == "bool":
            return self._read_values(shape, "uint8", what).astype(bool)
        return self._read_values(shape, _DTYPE_NAMES[code], what)

    def _read_shape(self, what: str) -> tuple[int, ...]:
        (version,) = self._unpack("<I", what)
        if version in (_VERSION_2, _VERSION_3):
            self._check_dense(what)
        if version in (_VERSION_1, _VERSION_2, _VERSION_3):
            (rank,), dimension_format = self._unpack("<i", what), "q"
        else:  # Version 0 has no tag, and starts with the rank.
            rank, dimension_format = version, "I"
        if rank == (-1 if version == _VERSION_3 else 0):
            raise self._error(f"{what} has no shape or values: it was saved before it was initialized")
        if not 0 <= rank <= _MAX_RANK:
            raise self._error(f"{what} claims {rank:,} axes, so the file is damaged")
        return self._unpack(f"<{rank}{dimension_format}", what)

    def _check_dense(self, what: str) -> None:
        (storage,) = self._unpack("<i", what)
        if storage in _SPARSE_KINDS:
            raise self._error(
                f"{what} is sparse ({_SPARSE_KINDS[storage]}), and only dense arrays can be read. "
                "Convert it in MXNet with tostype('default') and save it again"
            )
        if storage != _DENSE:
            raise self._error(f"{what} has the unknown storage type {storage}, so the file is damaged")

    def _read_values(self, shape: tuple[int, ...], dtype_name: str, what: str) -> Array:
        stored_dtype = np.dtype(dtype_name).newbyteorder("<")
        self._require(math.prod(shape) * stored_dtype.itemsize, f"{what}, of shape {shape},")
        try:
            values = np.empty(shape, stored_dtype)
        except ValueError:  # A negative size, or huge ones beside a zero.
            raise self._error(f"{what} has the impossible shape {shape}, so the file is damaged") from None
        if self._file.readinto(values.reshape(-1).data) != values.nbytes:  # type: ignore[attr-defined]
            raise self._error("it shrank while it was being read")
        return values.astype(dtype_name, copy=False).view(dtype_name)

    def _read_name(self) -> str:
        (length,) = self._unpack("<Q", "a name")
        encoded = self._read_bytes(length, "a name")
        try:
            return encoded.decode()
        except UnicodeDecodeError:
            raise self._error(f"the name {encoded[:60]!r} is not UTF-8, so the file is damaged") from None

    def _unpack(self, layout: str, what: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._read_bytes(struct.calcsize(layout), what))

    def _read_bytes(self, size: int, what: str) -> bytes:
        self._require(size, what)
        return self._file.read(size)

    def _require(self, size: int, what: str) -> None:
        left = self._size - self._file.tell()
        if size > left:
            raise self._error(
                f"it is cut short or damaged: {what} needs {size:,} bytes, but {left:,} are left. "
                "Save or download it again"
            )

    def _error(self, fault: str) -> FormatError:
        return FormatError(f"Cannot read arrays from '{self._name}': {fault}.")
