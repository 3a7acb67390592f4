"""The names of `mxnet.gluon.contrib.rnn.rnn_cell`."""

from gluonlike.rnn.dense_cells import LSTMPCell
from gluonlike.rnn.modifiers import VariationalDropoutCell

__all__ = ["LSTMPCell", "VariationalDropoutCell"]
