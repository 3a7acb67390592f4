"""Elman, LSTM and GRU cells, whose gates come from dense layers or from convolutions."""

import functools
from collections.abc import Sequence
from typing import Any

from gluonlike import sym
from gluonlike.compat.rnn.base import BaseRNNCell, RNNParams
from gluonlike.errors import ArgumentError
from gluonlike.nn.initializer import LSTMBias

GATES = {"rnn": ("",), "lstm": ("_i", "_f", "_c", "_o"), "gru": ("_r", "_z", "_o")}
_LEAKY_RELU = functools.partial(sym.LeakyReLU, act_type="leaky", slope=0.2)


class _GatedCell(BaseRNNCell):
    """The three recurrences, over whatever `_project` computes. `_kind` chooses one."""

    _kind = "rnn"
    _activation: Any = "tanh"
    _channel_axis = 1

    def __init__(self, num_hidden: int, prefix: str, params: RNNParams | None, **initializers: Any) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._iW, self._iB, self._hW, self._hB = (
            self.params.get(name, init=initializers.get(name))
            for name in ("i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias")
        )

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        if isinstance(states, sym.Symbol) or len(states) != len(self.state_info):
            raise ArgumentError(
                f"{type(self).__name__} takes a list of {len(self.state_info)} states, but got {states!r}."
            )
        self._counter += 1
        step: Any = {"rnn": self._elman_step, "lstm": self._lstm_step, "gru": self._gru_step}[self._kind]
        states = step(f"{self._prefix}t{self._counter}_", inputs, *states)
        return states[0], states

    @property
    def state_info(self) -> list[Any]:
        return [self._hidden_info() for _ in range(2 if self._kind == "lstm" else 1)]

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return GATES[self._kind]

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    def _hidden_info(self) -> dict[str, Any]:
        return {"shape": (0, self._num_hidden), "__layout__": "NC"}

    def _project(self, name: str, inputs: Any, hidden: Any) -> tuple[Any, Any]:
        """What the input and the state each add to the gates."""
        name += "_" * (self._kind == "gru")  # As in MXNet's graphs.
        dense = functools.partial(sym.FullyConnected, num_hidden=self._num_gates * self._num_hidden)
        return (
            dense(inputs, self._iW, self._iB, name=f"{name}i2h"),
            dense(hidden, self._hW, self._hB, name=f"{name}h2h"),
        )

    def _by_gate(self, gates: Any, name: str) -> list[Any]:
        return list(sym.split(gates, num_outputs=self._num_gates, axis=self._channel_axis, name=name))

    def _elman_step(self, name: str, inputs: Any, hidden: Any) -> list[Any]:
        i2h, h2h = self._project(name, inputs, hidden)
        return [self._get_activation(i2h + h2h, self._activation, name=f"{name}out")]

    def _lstm_step(self, name: str, inputs: Any, hidden: Any, memory: Any) -> list[Any]:
        i2h, h2h = self._project(name, inputs, hidden)
        activations = "sigmoid", "sigmoid", self._activation, "sigmoid"
        admit, forget, candidate, emit = (
            self._get_activation(gate, activation, name=name + letter)
            for gate, activation, letter in zip(
                self._by_gate(i2h + h2h, f"{name}slice"), activations, "ifco", strict=True
            )
        )
        memory = sym.elemwise_add(forget * memory, admit * candidate, name=f"{name}state")
        squashed = self._get_activation(memory, self._activation)
        return [sym.elemwise_mul(emit, squashed, name=f"{name}out"), memory]

    def _gru_step(self, name: str, inputs: Any, hidden: Any) -> list[Any]:
        i2h, h2h = self._project(name, inputs, hidden)
        i2h, h2h = self._by_gate(i2h, f"{name}_i2h_slice"), self._by_gate(h2h, f"{name}_h2h_slice")
        reset = self._get_activation(i2h[0] + h2h[0], "sigmoid", name=f"{name}_r_act")
        update = self._get_activation(i2h[1] + h2h[1], "sigmoid", name=f"{name}_z_act")
        candidate = self._get_activation(i2h[2] + reset * h2h[2], self._activation, name=f"{name}_h_act")
        return [sym.elemwise_add((1 - update) * candidate, update * hidden, name=f"{name}out")]


class RNNCell(_GatedCell):
    """An Elman cell. `activation` is a name for `sym.Activation`, or a function of a symbol and a `name`."""

    _kind = "rnn"

    def __init__(
        self, num_hidden: int, activation: Any = "tanh", prefix: str = "rnn_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, prefix, params)
        self._activation = activation


class LSTMCell(_GatedCell):
    """An LSTM cell, whose states are its output and its memory. The forget gate starts at `forget_bias`."""

    _kind = "lstm"

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(num_hidden, prefix, params, i2h_bias=LSTMBias(forget_bias=forget_bias))


class GRUCell(_GatedCell):
    """A GRU cell, which applies the reset gate after the state's dense layer, as cuDNN does."""

    _kind = "gru"

    def __init__(self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None) -> None:
        super().__init__(num_hidden, prefix, params)


class BaseConvRNNCell(_GatedCell):
    """A cell over images of `input_shape`, which includes a batch size. States have `num_hidden` channels."""

    _default_prefix = ""

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY_RELU,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(
            num_hidden,
            self._default_prefix if prefix is None else prefix,
            params,
            i2h_weight=i2h_weight_initializer,
            h2h_weight=h2h_weight_initializer,
            i2h_bias=i2h_bias_initializer,
            h2h_bias=h2h_bias_initializer,
        )
        if not all(size % 2 for size in h2h_kernel):
            raise ArgumentError(f"h2h_kernel needs odd sizes, to keep the state's shape, not {h2h_kernel}.")
        self._activation, self._conv_layout = activation, conv_layout
        self._channel_axis = conv_layout.index("C")
        padding = tuple(gap * (size // 2) for size, gap in zip(h2h_kernel, h2h_dilate, strict=True))
        self._i2h = {"kernel": i2h_kernel, "stride": i2h_stride, "pad": i2h_pad, "dilate": i2h_dilate}
        self._h2h = {
            "kernel": h2h_kernel,
            "stride": (1,) * len(padding),
            "pad": padding,
            "dilate": h2h_dilate,
        }
        probe = self._convolve(self._i2h, sym.var("data"), num_filter=num_hidden, name="probe")
        self._state_shape = 0, *probe.infer_shape(data=(1, *input_shape[1:]))[1][0][1:]

    def _hidden_info(self) -> dict[str, Any]:
        return {"shape": self._state_shape, "__layout__": self._conv_layout}

    def _convolve(self, window: dict[str, Any], *inputs: Any, **options: Any) -> Any:
        operands = dict(zip(("data", "weight", "bias"), inputs, strict=False))
        options["layout"] = self._conv_layout
        return sym.Convolution(**operands, **window, **options)

    def _conv_forward(self, inputs: Any, states: Any, name: str) -> tuple[Any, Any]:
        """`_project`, as subclasses that were written for MXNet call it."""
        return self._project(name, inputs, states[0])

    def _project(self, name: str, inputs: Any, hidden: Any) -> tuple[Any, Any]:
        filters = self._num_gates * self._num_hidden
        return (
            self._convolve(self._i2h, inputs, self._iW, self._iB, num_filter=filters, name=f"{name}i2h"),
            self._convolve(self._h2h, hidden, self._hW, self._hB, num_filter=filters, name=f"{name}h2h"),
        )


class ConvRNNCell(BaseConvRNNCell):
    """A convolutional Elman cell. The default prefix is `ConvRNN_`."""

    _kind, _default_prefix = "rnn", "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell):
    """A convolutional LSTM cell. The default prefix is `ConvLSTM_`."""

    _kind, _default_prefix = "lstm", "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell):
    """A convolutional GRU cell. The default prefix is `ConvGRU_`."""

    _kind, _default_prefix = "gru", "ConvGRU_"
