"""Recurrent layers, which take whole sequences, and cells, which take one step."""

from gluonlike.rnn.rnn_layer import GRU, LSTM, RNN

__all__ = ["GRU", "LSTM", "RNN"]
