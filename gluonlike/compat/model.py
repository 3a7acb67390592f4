"""Checkpoints of the symbolic API: a graph, its arguments and its auxiliary states."""

import logging
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from gluonlike import nd, sym
from gluonlike.errors import CheckpointError
from gluonlike.formats.model_files import ArrayFormat, arrays_path, graph_path, with_kinds, write_model
from gluonlike.nd.files import host_values
from gluonlike.support.aliases import lazy_attribute
from gluonlike.support.files import StrPath

if TYPE_CHECKING:
    from gluonlike.compat.module.feed_forward import FeedForward as FeedForward
else:

    def __getattr__(name: str) -> Any:
        # It builds on modules, which import this file.
        return lazy_attribute(__name__, name, {"FeedForward": "gluonlike.compat.module.feed_forward"})


Arrays: TypeAlias = dict[str, nd.NDArray]


class BatchEndParam(NamedTuple):
    """What a callback learns after a batch. `locals` holds the variables of the loop that calls it."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: dict[str, Any] | None


def save_checkpoint(
    prefix: StrPath,
    epoch: int,
    symbol: sym.Symbol | None,
    arg_params: Mapping[str, nd.NDArray],
    aux_params: Mapping[str, nd.NDArray],
    remove_amp_cast: bool = True,
    *,
    format: ArrayFormat = "params",
) -> None:
    """Write `prefix-0003.params` for epoch 3, and `prefix-symbol.json` unless `symbol` is None."""
    arrays = with_kinds(arg_params, aux_params)
    if symbol is None:
        nd.save(arrays_path(prefix, epoch, format), arrays)
    else:
        values = {key: host_values(array) for key, array in arrays.items()}
        write_model(prefix, epoch, symbol.tojson(remove_amp_cast), values, format)
    logging.info('Saved checkpoint to "%s"', arrays_path(prefix, epoch, format))


def load_params(prefix: StrPath, epoch: int, *, format: ArrayFormat | None = None) -> tuple[Arrays, Arrays]:
    """The arguments and auxiliary states of an epoch, from its `.params` file or else its `.safetensors`."""
    return read_by_kind(arrays_path(prefix, epoch, format))


def load_checkpoint(
    prefix: StrPath, epoch: int, *, format: ArrayFormat | None = None
) -> tuple[sym.Symbol, Arrays, Arrays]:
    """The graph, and what `load_params` gives."""
    return sym.load(graph_path(prefix)), *load_params(prefix, epoch, format=format)


def read_by_kind(path: StrPath) -> tuple[Arrays, Arrays]:
    """The arrays whose keys start with `arg:`, and those with `aux:`."""
    stored = nd.load(path) or {}
    if not isinstance(stored, dict) or not all(key.startswith(("arg:", "aux:")) for key in stored):
        raise CheckpointError(
            f"'{os.fspath(path)}' is no checkpoint of a symbol: its keys do not all start with arg: or aux:. "
            "Load it with the block's load_parameters(), or with nd.load()."
        )
    arguments = {key[4:]: array for key, array in stored.items() if key.startswith("arg:")}
    return arguments, {key[4:]: array for key, array in stored.items() if key.startswith("aux:")}
