"""Initializing the flat parameter vector of the `RNN` operator."""

import itertools
import math

from gluonlike import nd
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.nn.initializer.base import InitDesc, Initializer, InitializerLike, create, register

_GATES = {"rnn_relu": [""], "rnn_tanh": [""], "lstm": ["_i", "_f", "_c", "_o"], "gru": ["_r", "_z", "_o"]}


@register
class FusedRNN(Initializer):
    """Fills each gate's weights and biases, inside the vector, as `init` would fill them apart.

    With `init=None` the general initializer serves. An LSTM's forget biases are set to `forget_bias`.
    """

    def __init__(
        self,
        init: "InitializerLike | None",
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        if mode not in _GATES:
            raise ArgumentError(f"FusedRNN expects a mode from {list(_GATES)}, but got {mode!r}.")
        self._init = None if init is None else create(init)
        super().__init__(
            init=self._init and self._init.dumps(),
            num_hidden=num_hidden,
            num_layers=num_layers,
            mode=mode,
            bidirectional=bidirectional,
            forget_bias=forget_bias,
        )
        self._num_hidden, self._num_layers, self._forget_bias = num_hidden, num_layers, forget_bias
        self._gates, self._directions = _GATES[mode], "lr" if bidirectional else "l"

    def _init_weight(self, name: str, arr: NDArray) -> None:
        inner = self._init or getattr(name, "global_init", None)
        if inner is None or inner is self:
            raise ArgumentError(f"FusedRNN has no initializer for the parts of {name!r}. Give it an init.")
        parts = []
        for label, shape in self._layout(self._input_size(name, arr)):
            parts.append(part := nd.zeros(shape, dtype=arr.dtype))
            if label.endswith("_f_bias"):
                part[:] = self._forget_bias
            else:
                inner(InitDesc(label), part)
        arr[:] = nd.concat(*(part.reshape(-1) for part in parts), dim=0).reshape(arr.shape).asnumpy()

    def _layout(self, inputs: int) -> list[tuple[str, tuple[int, ...]]]:
        """The name and shape of each part, in the vector's order."""
        hidden = self._num_hidden
        weights: list[tuple[str, tuple[int, ...]]] = []
        biases: list[tuple[str, tuple[int, ...]]] = []
        for layer, direction, source, gate in itertools.product(
            range(self._num_layers), self._directions, ("i2h", "h2h"), self._gates
        ):
            below = hidden * len(self._directions) if layer else inputs
            stem = f"{direction}{layer}_{source}{gate}"
            weights.append((f"{stem}_weight", (hidden, below if source == "i2h" else hidden)))
            biases.append((f"{stem}_bias", (hidden,)))
        return weights + biases

    def _input_size(self, name: str, arr: NDArray) -> int:
        fixed = sum(math.prod(shape) for _, shape in self._layout(0))
        inputs, extra = divmod(arr.size - fixed, len(self._directions) * len(self._gates) * self._num_hidden)
        if extra or inputs < 1:
            raise ShapeError(f"{name!r} has {arr.size} elements, which fits {self!r} for no input size.")
        return inputs
