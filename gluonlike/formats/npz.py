"""NumPy's `.npy` records, and the zip archives of them that MXNet 2.0 writes as `.params` files."""

import io
import math
import tokenize
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gluonlike.core.types import Array
from gluonlike.formats.sparse import SparseValues

SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError),
    *(SyntaxError, tokenize.TokenError),  # From the header of a record.
)


class Members:
    """The files in an archive. Together they can take no more memory than the archive has bytes."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive, self._bytes_left = archive, size

    def take(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        self._bytes_left -= member.compress_size
        if member.compress_type != zipfile.ZIP_STORED:
            raise zipfile.BadZipFile(f"{name} is compressed")
        if self._bytes_left < 0:
            raise zipfile.BadZipFile(f"{name} overlaps another file")
        return self._archive.read(member)

    def take_array(self, name: str) -> Array:
        # Reading a member whole checks its checksum before its header is believed.
        file = io.BytesIO(content := self.take(name))
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
        if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
            raise zipfile.BadZipFile(f"{name} does not hold an array of shape {shape}")
        return np.load(io.BytesIO(content), allow_pickle=False)


def is_npz(file: BinaryIO | Path) -> bool:
    """Whether `file` is a zip archive of arrays and nothing else."""
    try:
        with zipfile.ZipFile(file) as archive:
            return all(name.endswith(".npy") for name in archive.namelist())
    except SIGNS_OF_DAMAGE:
        return False


def read_npz(file: BinaryIO, size: int) -> dict[str, Array]:
    """The arrays by name, or one of `SIGNS_OF_DAMAGE`. A sparse array is a folder with a `format.npy`."""
    with zipfile.ZipFile(file) as archive:
        members, names = Members(archive, size), [name.removesuffix(".npy") for name in archive.namelist()]
        known = set(names)
        if len(known) < len(names):
            raise zipfile.BadZipFile("two arrays have one name")
        if any(member.comment for member in archive.infolist()):
            # A damaged length makes the rest of the list a comment, and zipfile would not miss it.
            raise zipfile.BadZipFile("its list of files is incomplete")
        arrays: dict[str, Array] = {}
        for name in names:
            folder = name.rpartition("/")[0]
            if not {f"{folder}/format", f"{folder}/indices"} <= known:
                arrays[name] = members.take_array(f"{name}.npy")
            elif folder not in arrays:
                arrays[folder] = _take_sparse(members, folder, is_csr=f"{folder}/indptr" in known)
        return arrays


def _take_sparse(members: Members, folder: str, is_csr: bool) -> SparseValues:
    # `format.npy` is not read: MXNet gives it a header that NumPy cannot parse.
    data, indices, sizes = (
        members.take_array(f"{folder}/{part}.npy") for part in ("data", "indices", "shape")
    )
    shape = tuple(map(int, sizes))
    if is_csr:
        return SparseValues.from_compressed(data, indices, members.take_array(f"{folder}/indptr.npy"), shape)
    return SparseValues.from_rows(data, indices, shape)
