"""Recurrent layers, which take whole sequences, and cells, which take one step."""

from typing import TYPE_CHECKING, NoReturn

from gluonlike.rnn import rnn_cell, rnn_layer
from gluonlike.rnn.cell import HybridRecurrentCell, RecurrentCell
from gluonlike.rnn.containers import BidirectionalCell, HybridSequentialRNNCell, SequentialRNNCell
from gluonlike.rnn.conv_cells import (
    Conv1DGRUCell,
    Conv1DLSTMCell,
    Conv1DRNNCell,
    Conv2DGRUCell,
    Conv2DLSTMCell,
    Conv2DRNNCell,
    Conv3DGRUCell,
    Conv3DLSTMCell,
    Conv3DRNNCell,
)
from gluonlike.rnn.dense_cells import GRUCell, LSTMCell, LSTMPCell, RNNCell
from gluonlike.rnn.modifiers import (
    DropoutCell,
    ModifierCell,
    ResidualCell,
    VariationalDropoutCell,
    ZoneoutCell,
)
from gluonlike.rnn.rnn_layer import GRU, LSTM, RNN

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "BidirectionalCell",
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "LSTMPCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "VariationalDropoutCell",
    "ZoneoutCell",
    "rnn_cell",
    "rnn_layer",
]

_SYMBOLIC_ONLY = frozenset(
    {
        *("BaseConvRNNCell", "BaseRNNCell", "ConvGRUCell", "ConvLSTMCell", "ConvRNNCell", "FusedRNNCell"),
        *("RNNParams", "BucketSentenceIter", "encode_sentences", "io", "rnn"),
        *("do_rnn_checkpoint", "load_rnn_checkpoint", "rnn_unroll", "save_rnn_checkpoint"),
    }
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        # Lending these names would mix two families of cells that have `LSTMCell` and others in common.
        remedy = (
            ". These are Gluon's cells. For MXNet's symbolic mx.rnn, write "
            "`from gluonlike.compat import rnn`, or call alias_mxnet() and then `import mxnet as mx`."
        )
        raise AttributeError(
            f"module {__name__!r} has no attribute {name!r}{remedy * (name in _SYMBOLIC_ONLY)}"
        )
