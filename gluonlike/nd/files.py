"""Saving and loading arrays in MXNet's format, or as safetensors."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse import BaseSparseNDArray
from gluonlike.array.sparse.creation import from_host
from gluonlike.core.context import cpu, current_context
from gluonlike.core.devices import array_on, to_host
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.formats.array_files import read_arrays, write_arrays
from gluonlike.formats.params import parse_params
from gluonlike.formats.sparse import SparseValues
from gluonlike.support.files import StrPath


def save(fname: StrPath, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, a list of them or a dict of them. If that fails, the old file stays whole.

    A name that ends in `.safetensors` chooses that format.
    """
    if isinstance(data, Mapping):
        write_arrays(fname, {name: host_values(array) for name, array in data.items()})
    else:
        write_arrays(
            fname, [host_values(array) for array in (data if isinstance(data, list | tuple) else [data])]
        )


def load(fname: StrPath) -> Any:
    """The arrays in a file, on the current context: a dict if they have names, and else a list."""
    return _on_current_context(read_arrays(fname))


def load_frombuffer(buf: bytes) -> Any:
    """`load`, from the bytes of a `.params` file."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise TypeError(f"load_frombuffer expects a file's bytes, but got {type(buf).__name__}.")
    return _on_current_context(parse_params(buf, "the buffer"))


def _on_current_context(stored: list[Array] | dict[str, Array]) -> Any:
    if isinstance(stored, dict):
        return {name: _as_array(values) for name, values in stored.items()}
    return [_as_array(values) for values in stored]


def _as_array(values: Array) -> Any:
    ctx = current_context()
    if isinstance(values, SparseValues):
        return from_host(values, ctx)
    return NDArray(array_on(values, cpu(), ctx), ctx)


def host_values(array: Any) -> Array:
    if not isinstance(array, NDArray):
        raise ArgumentError(f"save expects NDArrays, but got {type(array).__name__}. Use nd.array().")
    return array._on_host() if isinstance(array, BaseSparseNDArray) else to_host(array._array)
