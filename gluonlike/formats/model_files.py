"""A model as MXNet's pair of files: `PREFIX-symbol.json`, and `PREFIX-0003.params` for each epoch."""

import os
import re
from collections.abc import Mapping
from typing import Literal, TypeAlias, TypeVar, get_args

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.formats.array_files import write_arrays
from gluonlike.support.files import StrPath, atomic_write, save_together, settled, settled_names

ArrayFormat: TypeAlias = Literal["params", "safetensors"]
_Item = TypeVar("_Item")
_EPOCH_FILE = re.compile(r"(.*)-([0-9]{4}|[1-9][0-9]{4,})\.(?:params|safetensors)", re.DOTALL)


def graph_path(prefix: StrPath) -> str:
    return f"{os.fspath(prefix)}-symbol.json"


def arrays_path(prefix: StrPath, epoch: int, format: ArrayFormat | None = None) -> str:
    """The file of an epoch. Without a format it is the `.params` one, unless only the other exists."""
    if format is None:
        paths = [arrays_path(prefix, epoch, each) for each in get_args(ArrayFormat)]
        return next((path for path in paths if os.path.exists(settled(path))), paths[0])
    if format not in get_args(ArrayFormat):
        raise ArgumentError(f"format must be 'params' or 'safetensors', but got {format!r}.")
    return f"{os.fspath(prefix)}-{int(epoch):04d}.{format}"


def states_path(prefix: StrPath, epoch: int) -> str:
    return f"{os.fspath(prefix)}-{int(epoch):04d}.states"


def prefix_and_epoch(arrays_file: StrPath) -> tuple[str, int] | None:
    """What `arrays_path` made this name from, if it could have."""
    match = _EPOCH_FILE.fullmatch(os.fspath(arrays_file))
    return (match[1], int(match[2])) if match else None


def last_epoch(prefix: StrPath) -> int | None:
    """The highest epoch that has a file of arrays, if any has."""
    folder, name = os.path.split(prefix)
    saved = filter(None, map(prefix_and_epoch, settled_names(folder or os.curdir)))
    return max((epoch for owner, epoch in saved if owner == name), default=None)


def with_kinds(arguments: Mapping[str, _Item], auxiliary: Mapping[str, _Item]) -> dict[str, _Item]:
    """The keys that a model's file has: `arg:` or `aux:`, then the name."""
    kinds = {"arg": arguments, "aux": auxiliary}
    return {f"{kind}:{name}": item for kind, named in kinds.items() for name, item in named.items()}


def write_model(
    prefix: StrPath, epoch: int, graph: str, arrays: Mapping[str, Array], format: ArrayFormat
) -> tuple[str, str]:
    """Write the graph's JSON text and the arrays. Returns the names of the two files."""
    graph_file, arrays_file = graph_path(prefix), arrays_path(prefix, epoch, format)
    with save_together():
        write_arrays(arrays_file, arrays)
        with atomic_write(graph_file) as file:
            file.write(graph.encode())
    return graph_file, arrays_file
