"""Checkpoints with an array for each gate, which fused and plain cells both read."""

from collections.abc import Callable, Mapping
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.model import Arrays, load_checkpoint, save_checkpoint
from gluonlike.compat.rnn.base import BaseRNNCell
from gluonlike.core.dispatch import as_list
from gluonlike.support.files import StrPath

__all__ = ["do_rnn_checkpoint", "load_rnn_checkpoint", "rnn_unroll", "save_rnn_checkpoint"]


def rnn_unroll(
    cell: BaseRNNCell,
    length: int,
    inputs: Any = None,
    begin_state: Any = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> tuple[Any, list[Any]]:
    """`cell.unroll`. Without `inputs`, step 0 reads the variable `input_prefix + "t0_data"`, and so on."""
    if inputs is None:
        inputs = [sym.var(f"{input_prefix}t{step}_data") for step in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)


def save_rnn_checkpoint(
    cells: Any,
    prefix: StrPath,
    epoch: int,
    symbol: sym.Symbol | None,
    arg_params: Mapping[str, nd.NDArray],
    aux_params: Mapping[str, nd.NDArray],
) -> None:
    """`model.save_checkpoint`, with the weights of a cell or of a list of cells unpacked."""
    for cell in as_list(cells):
        arg_params = cell.unpack_weights(arg_params)
    save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(cells: Any, prefix: StrPath, epoch: int) -> tuple[sym.Symbol, Arrays, Arrays]:
    """`model.load_checkpoint`, with the weights packed as these cells need them."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    for cell in as_list(cells):
        arg_params = cell.pack_weights(arg_params)
    return symbol, arg_params, aux_params


def do_rnn_checkpoint(cells: Any, prefix: StrPath, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `save_rnn_checkpoint` every `period` epochs."""
    period = max(1, int(period))

    def save(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % period == 0:
            save_rnn_checkpoint(cells, prefix, iter_no + 1, sym, arg, aux)

    return save
