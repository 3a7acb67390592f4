"""IDX, the big-endian format of MNIST: two zero bytes, a type code, a rank, the sizes, then the values."""

import gzip
import io
import math
import os
import struct
import zlib

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault
from gluonlike.support.files import StrPath

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MAX_RANK = 32
_GZIP_SIGNATURE = b"\x1f\x8b"
_GZIP_MAX_RATIO = 1032
_BLOCK_BYTES = 1 << 20


class _Fault(Exception):
    """What is wrong with a file, before its name is added."""


def read_idx(path: StrPath) -> Array:
    """The array in an IDX file, which may be compressed with gzip."""
    with open(path, "rb") as file:
        try:
            size = os.fstat(file.fileno()).st_size
            if file.peek(2).startswith(_GZIP_SIGNATURE):
                return _read(gzip.GzipFile(fileobj=file), size * _GZIP_MAX_RATIO)
            return _read(file, size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            fault = f"its gzip data is cut short or damaged ({error})"
        except _Fault as error:
            fault = str(error)
    raise FormatError(f"Cannot read '{os.fspath(path)}' as an IDX file: {fault}.")


def _read(stream: io.BufferedIOBase, most_bytes: int) -> Array:
    start = stream.read(4)
    if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in _DTYPES:
        unknown = f"it starts with {start!r}, and not with two zero bytes, a type and a rank"
        raise _Fault(lookalike_fault(start + stream.read(HEAD_SIZE)) or unknown)
    dtype, rank = np.dtype(_DTYPES[start[2]]), start[3]
    if not 1 <= rank <= _MAX_RANK:
        raise _Fault(f"it claims {rank} dimensions, but 1 to {_MAX_RANK} are allowed")
    sizes = stream.read(4 * rank)
    if len(sizes) < 4 * rank:
        raise _Fault("it is cut short in its header")
    shape = struct.unpack(f">{rank}I", sizes)
    expected = math.prod(shape) * dtype.itemsize
    if expected > most_bytes or math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
        raise _Fault(f"it claims shape {shape}, which is more than it can hold. It is cut short or damaged")
    # In blocks, so that memory follows what a compressed file really holds and not what it claims.
    content = bytearray()
    while block := stream.read(min(_BLOCK_BYTES, expected - len(content))):
        content += block
    if len(content) < expected:
        raise _Fault(f"it is cut short: shape {shape} takes {expected:,} bytes, and it has {len(content):,}")
    if stream.read(1):
        raise _Fault(f"it goes on after the {expected:,} bytes of shape {shape}")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
