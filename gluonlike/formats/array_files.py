"""Files of arrays in either format: MXNet's `.params`, or `.safetensors`."""

import os
from collections.abc import Mapping, Sequence

from gluonlike.core.types import Array
from gluonlike.formats.lookalikes import HEAD_SIZE
from gluonlike.formats.params import read_params, write_params
from gluonlike.formats.safetensors import is_safetensors, read_safetensors, write_safetensors
from gluonlike.support.files import StrPath, settled


def read_arrays(path: StrPath) -> list[Array] | dict[str, Array]:
    """The arrays in a file, whose content tells its format: a dict if they have names, else a list."""
    if os.path.isfile(settled(path)):  # A pipe can be read only once.
        with open(path, "rb") as file:
            head = file.read(HEAD_SIZE)
        if is_safetensors(head):
            return read_safetensors(path)
    return read_params(path)


def write_arrays(path: StrPath, arrays: Sequence[Array] | Mapping[str, Array]) -> None:
    """Write safetensors if the name ends in `.safetensors`, and else MXNet's format."""
    (write_safetensors if os.fspath(path).lower().endswith(".safetensors") else write_params)(path, arrays)
