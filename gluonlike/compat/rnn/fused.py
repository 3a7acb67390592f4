"""A whole stack of recurrent layers as one `RNN` operator."""

import math
from collections.abc import Mapping
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.model import Arrays
from gluonlike.compat.rnn.base import BaseRNNCell, RNNParams, _normalize_sequence, take
from gluonlike.compat.rnn.containers import BidirectionalCell, SequentialRNNCell
from gluonlike.compat.rnn.gated import GATES, GRUCell, LSTMCell, RNNCell
from gluonlike.compat.rnn.modifiers import DropoutCell
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nn.initializer import FusedRNN
from gluonlike.ops.nn.rnn.layer import Mode


class FusedRNNCell(BaseRNNCell):
    """`num_layers` layers of "lstm", "gru", "rnn_tanh" or "rnn_relu" cells. It can only be unrolled.

    All weights are in one vector, `prefix + "parameters"`. `dropout` acts between layers. The last states
    are returned only with `get_next_state`.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: Mode = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._dropout, self._get_next_state = bidirectional, dropout, get_next_state
        self._forget_bias = forget_bias
        self._initializer = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=self._initializer)

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        raise NotImplementedError(
            "A FusedRNNCell takes whole sequences. Call unroll(), or step its unfuse()."
        )

    @property
    def state_info(self) -> list[Any]:
        shape = self._num_layers * (2 if self._bidirectional else 1), 0, self._num_hidden
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(2 if self._mode == "lstm" else 1)]

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return GATES[self._mode.partition("_")[0]]

    def unpack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        unpacked, name, begin = dict(args), str(self._parameter.name), 0
        vector = take(unpacked, name).reshape(-1)
        for part, shape in self._initializer._layout(self._initializer._input_size(name, vector)):
            end = begin + math.prod(shape)
            unpacked[self._prefix + part], begin = vector[begin:end].reshape(shape).copy(), end
        return unpacked

    def pack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        packed = dict(args)
        parts = {
            self._prefix + part: take(packed, self._prefix + part) for part, _ in self._initializer._layout(0)
        }
        features = next(iter(parts.values())).shape[-1]
        for (name, array), (_, shape) in zip(parts.items(), self._initializer._layout(features), strict=True):
            if array.shape != shape:
                raise ShapeError(f"The fused cell needs {name!r} of shape {shape}, but got {array.shape}.")
        packed[str(self._parameter.name)] = nd.concat(*(part.reshape(-1) for part in parts.values()), dim=0)
        return packed

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        inputs, _ = _normalize_sequence(length, inputs, "TNC", True, in_layout=layout)
        first = self.begin_state() if begin_state is None else begin_state
        if len(first) != len(self.state_info):
            raise ArgumentError(f"The fused cell has {len(self.state_info)} states, but got {len(first)}.")
        rnn = sym.RNN(
            inputs,
            self._parameter,
            **dict(zip(("state", "state_cell"), first, strict=False)),
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=self._mode,
            name=f"{self._prefix}rnn",
        )
        outputs, *states = rnn
        if states:
            states[0]._set_attr(__layout__="LNC")  # A module joins its devices' states along N.
        outputs, _ = _normalize_sequence(length, outputs, layout, None, in_layout="TNC")
        return _normalize_sequence(length, outputs, layout, merge_outputs)[0], states

    def unfuse(self) -> SequentialRNNCell:
        """A stack of plain cells that computes the same, given `stack.pack_weights(unpack_weights(args))`."""
        stack = SequentialRNNCell()
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, prefix=f"{self._prefix}_dropout{layer - 1}_"))
            cell = self._plain_cell(f"{self._prefix}l{layer}_")
            if self._bidirectional:
                backwards = self._plain_cell(f"{self._prefix}r{layer}_")
                cell = BidirectionalCell(cell, backwards, output_prefix=f"{self._prefix}bi_l{layer}_")
            stack.add(cell)
        return stack

    def _plain_cell(self, prefix: str) -> BaseRNNCell:
        if self._mode == "lstm":
            return LSTMCell(self._num_hidden, prefix, forget_bias=self._forget_bias)
        if self._mode == "gru":
            return GRUCell(self._num_hidden, prefix)
        return RNNCell(self._num_hidden, self._mode.removeprefix("rnn_"), prefix)
