"""MXNet's `.params` files, as written by `nd.save` and `save_parameters`.

A file is a header, a counted list of array records and a counted list of names, all little-endian.
MXNet 2.0 also writes NumPy's npz archives under this name.
"""

import dataclasses
import io
import math
import os
import struct
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gluonlike.core.numpy_mode import mode
from gluonlike.core.types import TYPE_CODES, Array, Shape, bfloat16
from gluonlike.errors import ArgumentError, DTypeError, FormatError, ShapeError
from gluonlike.formats import npz
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault, visible_start
from gluonlike.formats.sparse import MAX_EXTENT, STORAGE_CODES, SparseValues
from gluonlike.support.files import StrPath, atomic_write

MAX_RANK = 32
MAX_ARRAYS = 1_000_000

_FILE_MAGIC = struct.pack("<Q", 0x112)
_VERSION_1, _VERSION_2, _VERSION_3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _ROW_SPARSE, _CSR = STORAGE_CODES.values()
_CPU = 1
_WIDENED = {"int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "int64"}
"""MXNet 2.0's further types, in the order of their codes, and those of ours that hold their values."""
_STORED_NAMES = {code: name for name, code in TYPE_CODES.items()} | dict(enumerate(_WIDENED, 8))
_INT64 = TYPE_CODES["int64"]
_SMALLEST_RECORD = 20  # Version 0 with one empty dimension.


def read_params(path: StrPath) -> list[Array] | dict[str, Array]:
    """Read the arrays in a file: a dict if they have names, else a list.

    The arrays are writable and C-contiguous. Integers of other sizes widen to int32 or int64.
    A sparse record gives `SparseValues`. A file that is damaged, or of another kind, raises `FormatError`.
    """
    with open(path, "rb") as file:
        # A pipe has no size to check against until it has been read.
        return _Reader(file if file.seekable() else io.BytesIO(file.read()), os.fspath(path)).read_file()


def parse_params(content: bytes, name: str) -> list[Array] | dict[str, Array]:
    """`read_params`, from a file's bytes. Errors call them `name`."""
    return _Reader(io.BytesIO(content), name).read_file()


def write_params(path: StrPath, arrays: Sequence[Array] | Mapping[str, Array]) -> None:
    """Write a list or a dict of arrays that MXNet can load. If that fails, the old file stays whole.

    Under `np_shape()` the records are of version 3, which MXNet reads in NumPy mode alone. Version 2 has
    no scalars, so there an array of shape () is stored with shape (1,).
    """
    labelled = storable(arrays)
    names = [name.encode() for name in arrays] if isinstance(arrays, Mapping) else []
    with atomic_write(path) as file:
        file.write(_FILE_MAGIC + struct.pack("<QQ", 0, len(labelled)))
        for _, array in labelled:
            if isinstance(array, SparseValues):
                _write_sparse(file, array)
            else:
                _write_array(
                    file, *((array, _VERSION_3) if mode.shape else (np.atleast_1d(array), _VERSION_2))
                )
        file.write(struct.pack("<Q", len(names)))
        for name in names:
            file.write(struct.pack("<Q", len(name)) + name)


def storable(arrays: Sequence[Array] | Mapping[str, Array]) -> list[tuple[object, Array]]:
    """Each array, little-endian and contiguous, with its name or position. Refuses what no file holds."""
    if len(arrays) > MAX_ARRAYS:
        raise ArgumentError(f"Cannot save {len(arrays):,} arrays in one file, the limit is {MAX_ARRAYS:,}.")
    labelled: list[tuple[object, Array]] = []
    for label, array in arrays.items() if isinstance(arrays, Mapping) else enumerate(arrays):
        if isinstance(arrays, Mapping) and not isinstance(label, str):
            raise ArgumentError(f"Arrays are saved under names that are strings, but got the key {label!r}.")
        if array.dtype.name not in TYPE_CODES:
            raise DTypeError(
                f"Cannot save array {label!r}: the file cannot hold {array.dtype.name}. "
                f"Convert it to one of {', '.join(TYPE_CODES)}."
            )
        if (rank := len(array.shape)) > MAX_RANK:
            raise ShapeError(f"Cannot save array {label!r}: it has {rank} axes, the limit is {MAX_RANK}.")
        labelled.append((label, array if isinstance(array, SparseValues) else _as_stored(array)))
    return labelled


def _as_stored(array: Array) -> Array:
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _packed(shape: Shape) -> bytes:
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _write_sparse(file: BinaryIO, array: SparseValues) -> None:
    indices = array.index_arrays()
    file.write(struct.pack("<Ii", _VERSION_2, STORAGE_CODES[array.stype]))
    file.write(_packed(array.values.shape) + _packed(array.shape))
    file.write(struct.pack("<iii", _CPU, 0, TYPE_CODES[array.dtype.name]))
    for part in indices:
        file.write(struct.pack("<i", _INT64) + _packed(part.shape))
    for part in array.values, *indices:
        file.write(_as_stored(part).reshape(-1).view(np.uint8).data)


def _write_array(file: BinaryIO, array: Array, version: int) -> None:
    file.write(struct.pack("<Ii", version, _DENSE) + _packed(array.shape))
    file.write(struct.pack("<iii", _CPU, 0, TYPE_CODES[array.dtype.name]))
    file.write(array.reshape(-1).view(np.uint8).data)


class _Record(NamedTuple):
    """Where an array's values lie in a file."""

    offset: int
    shape: tuple[int, ...]
    code: int

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        name = _STORED_NAMES[self.code]
        return np.dtype({"bool": "uint8", "bfloat16": "uint16"}.get(name, name)).newbyteorder("<")


class _SparseRecord(NamedTuple):
    what: str
    shape: Shape
    parts: list[_Record]
    """The values, then the rows, or else `indptr` and the columns."""


class _Reader:
    """Reads one file. It checks every count and size against the file before it allocates any array."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self._name = name
        self._size = file.seek(0, os.SEEK_END)
        file.seek(0)

    def read_file(self) -> list[Array] | dict[str, Array]:
        if self._file.read(2) == b"PK":
            if npz.is_npz(self._file):
                return self._read_npz()
            if not zipfile.is_zipfile(self._file):
                raise self._error(
                    "it is a zip archive that is cut short or damaged. Save or download it again"
                )
        self._file.seek(0)
        self._check_magic()
        _reserved, count = self._unpack("<QQ", "the header")
        self._require(count * _SMALLEST_RECORD, f"its list of {count:,} arrays")
        if count > MAX_ARRAYS:
            raise self._error(f"it has {count:,} arrays, and the limit is {MAX_ARRAYS:,}")
        records = [self._scan_record(f"array {number} of {count}") for number in range(1, count + 1)]
        names = self._read_names(count)
        arrays = [
            self._read_values(record) if isinstance(record, _Record) else self._read_sparse(record)
            for record in records
        ]
        return dict(zip(names, arrays, strict=True)) if names else arrays

    def _check_magic(self) -> None:
        head = self._file.read(HEAD_SIZE)
        if not head or not _FILE_MAGIC.startswith(head[: len(_FILE_MAGIC)]):
            if visible_start(head).startswith(b"{"):
                raise self._error("it is JSON, perhaps the model's symbol file. Pass the .params file")
            raise self._error(
                lookalike_fault(head) or f"it is not an MXNet .params file (it starts with {head[:8]!r})"
            )
        self._file.seek(0)
        self._unpack("<Q", "the header")

    def _scan_record(self, what: str) -> _Record | _SparseRecord:
        (version,) = self._unpack("<I", what)
        (storage,) = self._unpack("<i", what) if version in (_VERSION_2, _VERSION_3) else (_DENSE,)
        if storage in (_ROW_SPARSE, _CSR):
            return self._scan_sparse(what, version, storage)
        if storage != _DENSE:
            raise self._error(f"{what} has the unknown storage type {storage}, so the file is damaged")
        return self._scan_values(what, self._read_shape(what, version), self._read_code(what))

    def _scan_sparse(self, what: str, version: int, storage: int) -> _SparseRecord:
        # MXNet may write the values' shape before it knows it, so they are counted by their indices.
        self._read_shape(what, version)
        shape, code = self._read_shape(what, version), self._read_code(what)
        indices = []
        for _ in range(2 if storage == _CSR else 1):
            (index_code,), index_shape = self._unpack("<i", what), self._read_shape(what, version)
            if index_code != _INT64 or len(index_shape) != 1:
                raise self._error(f"the indices of {what} are no vector of int64, so the file is damaged")
            indices.append(index_shape)
        values = self._scan_values(what, indices[-1] + (() if storage == _CSR else shape[1:]), code)
        return _SparseRecord(what, shape, [values, *(self._scan_values(what, s, _INT64) for s in indices)])

    def _read_code(self, what: str) -> int:
        _device_type, _device_id, code = self._unpack("<iii", what)
        if code not in _STORED_NAMES:
            raise self._error(f"{what} has the unknown type code {code}, so the file is damaged")
        return code

    def _scan_values(self, what: str, shape: Shape, code: int) -> _Record:
        record = _Record(self._file.tell(), shape, code)
        size = math.prod(shape) * record.stored_dtype.itemsize
        self._require(size, f"{what}, of shape {shape},")
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_EXTENT:
            raise self._error(f"{what} has the impossible shape {shape}, so the file is damaged")
        self._file.seek(size, os.SEEK_CUR)
        return record

    def _read_shape(self, what: str, version: int) -> Shape:
        if version in (_VERSION_1, _VERSION_2, _VERSION_3):
            (rank,), dimension_format = self._unpack("<i", what), "q"
        else:  # Version 0 has no tag, and starts with the rank.
            rank, dimension_format = version, "I"
        if rank == (-1 if version == _VERSION_3 else 0):
            raise self._error(f"{what} has no shape or values: it was saved before it was initialized")
        if not 0 <= rank <= MAX_RANK:
            raise self._error(f"{what} claims {rank:,} axes, so the file is damaged")
        return self._unpack(f"<{rank}{dimension_format}", what)

    def _read_sparse(self, record: _SparseRecord) -> SparseValues:
        values, *indices = map(self._read_values, record.parts)
        try:
            if len(indices) == 1:
                return SparseValues.from_rows(values, indices[0], record.shape)
            indptr, columns = indices
            if not indptr.size and not columns.size:  # MXNet's zeros have no indptr yet.
                return SparseValues.from_coordinates(values, indptr, columns, record.shape)
            return SparseValues.from_compressed(values, columns, indptr, record.shape)
        except (ArgumentError, ShapeError) as error:
            raise self._error(f"{record.what} is sparse, and damaged. {str(error).rstrip('.')}") from None

    def _read_values(self, record: _Record) -> Array:
        values = np.empty(record.shape, record.stored_dtype)
        self._file.seek(record.offset)
        if self._file.readinto(values.reshape(-1).data) != values.nbytes:  # type: ignore[attr-defined]
            raise self._error("it shrank while it was being read")
        if (name := _STORED_NAMES[record.code]) == "bfloat16":
            return values.astype(np.uint16, copy=False).view(bfloat16())
        return self._supported(values.astype(name, copy=False).view(name), "an array")

    def _read_npz(self) -> dict[str, Array]:
        try:
            arrays = npz.read_npz(self._file, self._size)
        except npz.SIGNS_OF_DAMAGE as error:
            raise self._error(
                f"it is an npz archive, but damaged or not as MXNet writes them ({error})"
            ) from None
        return {name: self._supported(array, f"array {name!r}") for name, array in arrays.items()}

    def _supported(self, array: Array, what: str) -> Array:
        """`array`, with the same values in one of our element types."""
        if isinstance(array, SparseValues):
            return dataclasses.replace(array, values=self._supported(array.values, what))
        if (name := array.dtype.name) not in _STORED_NAMES.values():
            raise self._error(f"{what} is {name}, not one of {', '.join(_STORED_NAMES.values())}")
        if array.ndim > MAX_RANK:
            raise self._error(f"{what} has {array.ndim} axes, and the limit is {MAX_RANK}")
        if name == "uint64" and array.max(initial=0) > np.iinfo(np.int64).max:
            raise self._error(f"{what} holds the uint64 {array.max()}, which is too large for int64")
        return np.asarray(array, _WIDENED.get(name, name), order="C")

    def _read_names(self, array_count: int) -> list[str]:
        (count,) = self._unpack("<Q", "the list of names")
        if count not in (0, array_count):
            raise self._error(f"it has {array_count:,} arrays but {count:,} names, so it is damaged")
        names: dict[str, None] = {}
        for _ in range(count):
            if (name := self._read_name()) in names:
                raise self._error(f"two arrays are named {name!r}")
            names[name] = None
        return list(names)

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
