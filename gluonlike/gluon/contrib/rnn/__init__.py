"""The names of `mxnet.gluon.contrib.rnn`, which is also its own submodules `conv_rnn_cell` and `rnn_cell`."""

from gluonlike.gluon.contrib import rnn as conv_rnn_cell
from gluonlike.gluon.contrib import rnn as rnn_cell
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
from gluonlike.rnn.dense_cells import LSTMPCell
from gluonlike.rnn.modifiers import VariationalDropoutCell

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
    "LSTMPCell",
    "VariationalDropoutCell",
    "conv_rnn_cell",
    "rnn_cell",
]
