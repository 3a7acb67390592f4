"""The names of `mxnet.gluon.rnn.rnn_cell`."""

from gluonlike.rnn.cell import HybridRecurrentCell, RecurrentCell
from gluonlike.rnn.containers import BidirectionalCell, HybridSequentialRNNCell, SequentialRNNCell
from gluonlike.rnn.dense_cells import GRUCell, LSTMCell, RNNCell
from gluonlike.rnn.modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
