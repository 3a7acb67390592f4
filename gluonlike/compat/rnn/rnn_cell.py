"""The symbolic cells, under MXNet's name for their module."""

from gluonlike.compat.rnn.base import BaseRNNCell, RNNParams
from gluonlike.compat.rnn.base import _normalize_sequence as _normalize_sequence
from gluonlike.compat.rnn.containers import BidirectionalCell, SequentialRNNCell
from gluonlike.compat.rnn.fused import FusedRNNCell
from gluonlike.compat.rnn.gated import (
    BaseConvRNNCell,
    ConvGRUCell,
    ConvLSTMCell,
    ConvRNNCell,
    GRUCell,
    LSTMCell,
    RNNCell,
)
from gluonlike.compat.rnn.modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell

__all__ = [
    "BaseConvRNNCell",
    "BaseRNNCell",
    "BidirectionalCell",
    "ConvGRUCell",
    "ConvLSTMCell",
    "ConvRNNCell",
    "DropoutCell",
    "FusedRNNCell",
    "GRUCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RNNParams",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
