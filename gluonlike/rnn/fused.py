"""What the fused layers share: parameters, states, checks and the call of the operator."""

from collections.abc import Callable, Mapping
from typing import Any

from gluonlike import nd
from gluonlike.core import dispatch
from gluonlike.core.naming import Hint
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nn import HybridBlock, Parameter
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.base import positive
from gluonlike.ops.nn.rnn.layer import Mode
from gluonlike.ops.nn.rnn.stack import RecurrentStack, StackOptions
from gluonlike.rnn.containers import BidirectionalCell, HybridSequentialRNNCell
from gluonlike.rnn.dense_cells import GRUCell, LSTMCell, LSTMPCell, RNNCell
from gluonlike.rnn.modifiers import DropoutCell
from gluonlike.rnn.states import StateInfo, check_states, peek_shape, with_batch_of

_KINDS = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias", "h2r_weight")
"""The parameters of one layer and direction, in MXNet's order."""


class FusedLayer(HybridBlock):
    """A stack of recurrent layers that runs over a whole sequence as one operator."""

    def __init__(
        self,
        mode: Mode,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        initializers: Mapping[str, "InitializerLike | None"],
        dtype: Any,
        use_sequence_length: bool = False,
        lstm_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC"):
            raise ArgumentError(f"{self._title()} expects the layout 'TNC' or 'NTC', but got {layout!r}.")
        if not 0 <= dropout <= 1:
            raise ArgumentError(f"{self._title()} expects a dropout between 0 and 1, but got {dropout}.")
        self._hidden_size = positive(self, "hidden_size", hidden_size)
        self._num_layers = positive(self, "num_layers", num_layers)
        self._mode, self._layout, self._dropout, self._input_size = mode, layout, dropout, input_size
        self._options: dict[str, Any] = {
            "mode": mode,
            "state_size": self._hidden_size,
            "num_layers": self._num_layers,
            "bidirectional": bool(bidirectional),
            "p": float(dropout),
            "use_sequence_length": bool(use_sequence_length),
            **(lstm_options or {}),
        }
        # Indexed by whether the caller passes states, and so also wants them back.
        self._operators = [
            RecurrentStack(**self._options, has_state=given, state_outputs=given) for given in (False, True)
        ]
        self._weight_names = list(shapes := self._stack.weight_shapes(input_size))
        for _, sweep in self._stack.layer_names():
            for kind in _KINDS:
                if (name := f"{sweep}_{kind}") in shapes:
                    parameter = self.params.get(
                        name,
                        shape=shapes[name],
                        init=initializers[kind],
                        dtype=dtype,
                        allow_deferred_init=True,
                    )
                    setattr(self, name, parameter)

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The shape, layout and element type of each state."""
        dtype = self._reg_params["l0_i2h_weight"].dtype.name
        shapes = self._stack.state_shapes(batch_size).values()
        return [{"shape": shape, "__layout__": "LNC", "dtype": dtype} for shape in shapes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """The states before the first step. `func` makes each from its `state_info` and `kwargs`."""
        return [
            func(name=f"{self.prefix}h0_{index}", **info | kwargs)
            for index, info in enumerate(self.state_info(batch_size))
        ]

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any = None, sequence_length: Any = None, **weights: Any
    ) -> Any:
        batch = self._check_inputs(inputs, weights["l0_i2h_weight"], sequence_length)
        if self._layout == "NTC":
            inputs = F.swapaxes(inputs, dim1=0, dim2=1)
        operands = [inputs]
        if states is not None:
            listed = states if isinstance(states, list | tuple) else [states]
            states = [with_batch_of(inputs, 1, state) for state in listed]
            check_states(states, self.state_info(batch or 0), batch)
            operands += states
        if sequence_length is not None:
            operands.append(sequence_length)
        operands += [weights[name] for name in self._weight_names]
        results = dispatch.apply(self._operators[states is not None], operands, Hint("rnn"))
        outputs, *final_states = dispatch.as_list(results)
        if self._layout == "NTC":
            outputs = F.swapaxes(outputs, dim1=0, dim2=1)
        return outputs if states is None else (outputs, final_states)

    def _unfuse(self) -> HybridSequentialRNNCell:
        """A stack of cells that shares this layer's parameters, for running one step at a time."""
        if "lstm_state_clip_min" in self._options:
            raise ArgumentError(f"{self._title()} clips its state, which no cell does, so it cannot unfuse.")
        stack = HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(DropoutCell(self._dropout))
                cell = self._cell(f"l{layer}_")
                if self._stack.bidirectional:
                    cell = BidirectionalCell(cell, self._cell(f"r{layer}_"))
                stack.add(cell)
        return stack

    def _cell(self, prefix: str) -> Any:
        weight = self._reg_params[f"{prefix}i2h_weight"]
        # A shared parameter has its initializer already.
        options: dict[str, Any] = {"i2h_bias_initializer": None, "h2h_bias_initializer": None}
        options |= {"prefix": prefix, "input_size": weight.shape[1]}
        if projection_size := self._options.get("projection_size"):
            return LSTMPCell(self._hidden_size, projection_size, **options)
        if self._mode.startswith("rnn_"):
            return RNNCell(self._hidden_size, self._mode.removeprefix("rnn_"), **options)
        return (LSTMCell if self._mode == "lstm" else GRUCell)(self._hidden_size, **options)

    @property
    def _stack(self) -> StackOptions:
        return self._operators[0]

    def _check_inputs(self, inputs: Any, first_weight: Any, sequence_length: Any) -> int | None:
        """The batch size, if it is known, of inputs that fit this layer."""
        if self._stack.use_sequence_length and sequence_length is None:
            raise ArgumentError("expects sequence_length, because it was made with use_sequence_length=True.")
        if sequence_length is not None and not self._stack.use_sequence_length:
            raise ArgumentError(
                "got sequence_length, which needs a layer made with use_sequence_length=True."
            )
        if (shape := peek_shape(inputs)) is None:
            return None
        features = (peek_shape(first_weight) or (0, 0))[1]
        if len(shape) != 3 or features not in (0, shape[2]):
            axes = "time, batch" if self._layout == "TNC" else "batch, time"
            remedy = (
                f"\nPass input_size={shape[-1]}, or leave it out to infer it." if self._input_size else ""
            )
            raise ShapeError(
                f"expects input of shape ({axes}, {features or 'features'}) in layout {self._layout}, "
                f"but got {shape}.{remedy if len(shape) == 3 else ''}"
            )
        batch = shape[self._layout.index("N")]
        if sequence_length is not None and peek_shape(sequence_length) not in (None, (batch,)):
            raise ShapeError(
                f"expects sequence_length of shape ({batch},) for input {shape} in layout {self._layout}, "
                f"but got {peek_shape(sequence_length)}."
            )
        return batch

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """MXNet saves a fused layer under the keys that a stack of cells named `_unfused` would have."""
        keys: dict[str, str] = {}
        for layer, sweep in self._stack.layer_names():
            cell = f"{layer}.{sweep[0]}_cell" if self._stack.bidirectional else layer
            keys |= {f"{sweep}_{kind}": f"_unfused.{cell}.{kind}" for kind in _KINDS}
        start = f"{prefix}." if prefix else ""
        return {
            start + keys.get(key, key): each for key, each in super()._collect_params_with_prefix().items()
        }

    def __repr__(self) -> str:
        features = self._reg_params["l0_i2h_weight"].shape[1]
        shown = {
            f"{features or None} -> {self._hidden_size}, {self._layout}": True,
            f"num_layers={self._num_layers}": self._num_layers > 1,
            f"dropout={self._dropout}": self._dropout > 0,
            "bidirectional": self._stack.bidirectional,
        }
        return f"{type(self).__name__}({', '.join(text for text, applies in shown.items() if applies)})"
