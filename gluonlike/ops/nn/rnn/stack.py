"""Stacks of recurrent layers: MXNet's `RNN`, and the form with separate weights that layers use."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.math.casting import accumulating
from gluonlike.ops.nn.dropout import Dropout
from gluonlike.ops.nn.rnn.layer import Mode, RNNLayer, cell_for
from gluonlike.ops.primitives import Join, Narrow, ViewAs, filled, view


class StackOptions(Op):
    state_size: int
    num_layers: int
    bidirectional: bool = False
    mode: Mode = REQUIRED
    p: float = 0.0
    state_outputs: bool = False
    projection_size: int | None = None
    lstm_state_clip_min: float | None = None
    lstm_state_clip_max: float | None = None
    lstm_state_clip_nan: bool = False
    use_sequence_length: bool = False

    @property
    def directions(self) -> str:
        return "lr" if self.bidirectional else "l"

    @property
    def options(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in StackOptions.fields}

    def output_names(self) -> tuple[str, ...]:
        return ("output", *self.state_shapes(0)) if self.state_outputs else ("output",)

    def state_shapes(self, batch: int) -> dict[str, Shape]:
        count = self.num_layers * len(self.directions)
        shapes = {"state": (count, batch, self.projection_size or self.state_size)}
        return shapes | ({"state_cell": (count, batch, self.state_size)} if self.mode == "lstm" else {})

    def weight_shapes(self, features: int) -> dict[str, Shape]:
        """By name, in the order of the flat parameter vector: all weights, then all biases."""
        rows, width = cell_for(self.mode).gates * self.state_size, self.projection_size or self.state_size
        weights: dict[str, Shape] = {}
        biases: dict[str, Shape] = {}
        for layer, name in self.layer_names():
            weights[f"{name}_i2h_weight"] = rows, width * len(self.directions) if layer else features
            weights[f"{name}_h2h_weight"] = rows, width
            if self.projection_size:
                weights[f"{name}_h2r_weight"] = width, self.state_size
            biases[f"{name}_i2h_bias"] = biases[f"{name}_h2h_bias"] = (rows,)
        return weights | biases

    def layer_names(self) -> Iterator[tuple[int, str]]:
        """Each layer's number, once per direction, with the prefix of its weights."""
        return ((layer, f"{side}{layer}") for layer in range(self.num_layers) for side in self.directions)

    def clip(self) -> tuple[float, ...]:
        return tuple(
            bound for bound in (self.lstm_state_clip_min, self.lstm_state_clip_max) if bound is not None
        )

    def check(self, data: ArrayType) -> None:
        if data.ndim != 3:
            raise ShapeError(
                f"expects input with axes for time, batch and features, but got shape {data.shape}."
            )
        require_float(data)
        if self.state_size < 1 or self.num_layers < 1 or (self.projection_size or 0) < 0:
            raise ArgumentError("expects its sizes and its number of layers to be positive.")
        if self.mode != "lstm" and (self.projection_size or self.clip()):
            raise ArgumentError(f"offers projection and state clipping for an LSTM, but not for {self.mode}.")
        if len(self.clip()) == 1 or sorted(self.clip()) != list(self.clip()):
            raise ArgumentError(f"clips states between a minimum and a maximum, but got {self.clip()}.")


class RecurrentStack(StackOptions, name="_recurrent_stack", in_mxnet=False):
    """`RNN` with each weight as an input of its own. Without `has_state`, it starts from zeros."""

    has_state: bool = True

    def input_names(self) -> tuple[str, ...]:
        states = self.state_shapes(0) if self.has_state else ()
        return "data", *states, *["sequence_length"] * self.use_sequence_length, *self.weight_shapes(0)

    def parameter_shapes(self, data: ArrayType, *others: ArrayType | None) -> Mapping[str, Shape]:
        return self.weight_shapes(data.shape[-1])

    def infer(self, data: ArrayType, *others: ArrayType) -> list[ArrayType]:
        self.check(data)
        given = dict(zip(self.input_names()[1:], others, strict=True))
        steps, batch, features = data.shape
        if (expected := given["l0_i2h_weight"].shape[-1]) != features:
            raise ShapeError(
                f"expects {expected} features on the last axis of its input, but got {features}."
            )
        shapes = self.state_shapes(batch) | {"sequence_length": (batch,)} | self.weight_shapes(features)
        for name, type in given.items():
            require_shape(name, type, shapes[name])
        same_dtype(data, *(type for name, type in given.items() if name != "sequence_length"))
        shapes["output"] = steps, batch, shapes["state"][-1] * len(self.directions)
        return [data.with_shape(*shapes[name]) for name in self.output_names()]

    def expand(self, data: Any, *others: Operand) -> Any:
        given: dict[str, Any] = dict(zip(self.input_names()[1:], others, strict=True))
        shapes = self.state_shapes(data.shape[1])
        lengths = {}
        if self.use_sequence_length:
            # Masking checks the lengths, and keeps whatever pads the input out of the gradients.
            data = _mxnet("SequenceMask", use_sequence_length=True)(data, given["sequence_length"])
            lengths["lengths"] = _mxnet("Cast", dtype=accumulating(data.type.dtype))(given["sequence_length"])
        finals: list[list[Any]] = []
        for layer in range(self.num_layers):
            if layer:
                data = Dropout(self.p)(data)
            outputs = []
            for side in self.directions:
                rnn_layer = RNNLayer(
                    self.mode,
                    side == "r",
                    bool(self.projection_size),
                    bool(lengths),
                    self.clip(),
                    self.lstm_state_clip_nan,
                )
                prefix = f"{side}{layer}_"
                weights = {
                    n.removeprefix(prefix): array for n, array in given.items() if n.startswith(prefix)
                }
                states = [
                    view(Narrow(0, len(finals), 1)(given[name]), shape[1:])
                    if self.has_state
                    else filled(data, 0, data.type.with_shape(*shape[1:]))
                    for name, shape in shapes.items()
                ]
                operands = {"data": data, **dict(zip(("hidden", "memory"), states, strict=False)), **lengths}
                output, *final = self.run_layer(rnn_layer, operands, weights)
                outputs.append(output)
                finals.append(final)
            data = Join(2)(*outputs)
        if not self.state_outputs:
            return data
        by_state = zip(zip(*finals, strict=True), shapes.values(), strict=True)
        return [data, *(view(Join(0)(*parts), shape) for parts, shape in by_state)]

    def run_layer(
        self, rnn_layer: RNNLayer, given: Mapping[str, Operand], weights: Mapping[str, Operand]
    ) -> Any:
        inputs = {**given, **weights}
        return rnn_layer(*(inputs[name] for name in rnn_layer.input_names()))

    def for_export(self, data: Operand, *others: Operand) -> Any:
        given = dict(zip(self.input_names()[1:], others, strict=True))
        flat = [_mxnet("Reshape", shape=(-1,))(given.pop(name)) for name in self.weight_shapes(0)]
        if not self.has_state:
            zeros = _mxnet("zeros_like")(_mxnet("slice", begin=(0, None, 0), end=(1, None, 1))(data))
            states = {
                name: _mxnet("broadcast_to", shape=shape)(zeros)
                for name, shape in self.state_shapes(0).items()
            }
            given = states | given
        # MXNet crashes on a projected LSTM that does not put out its states.
        rnn = _mxnet("RNN", **self.options | {"state_outputs": True})
        results = rnn(data, ParameterConcat(dim=0)(*flat), *given.values())
        return results if self.state_outputs else results[0]


class RNN(StackOptions, name="RNN"):
    """Layers of Elman, LSTM or GRU cells over `data` of (time, batch, features).

    `parameters` is one vector of all weights, then all biases: by layer, then direction, then
    input before state. States have shape (layers * directions, batch, size). `p` is the dropout
    between layers. With `use_sequence_length`, each sequence runs as if it were alone.
    """

    inputs = ("data", "parameters", "state", "state_cell", "sequence_length")

    def input_names(self) -> tuple[str, ...]:
        return "data", "parameters", *self.state_shapes(0), *["sequence_length"] * self.use_sequence_length

    def output_names(self) -> tuple[str, ...]:
        return ("output", "state_output", "statecell_output")[: len(super().output_names())]

    def parameter_shapes(self, data: ArrayType, *others: ArrayType | None) -> Mapping[str, Shape]:
        self.check(data)
        size = sum(map(math.prod, self.weight_shapes(data.shape[2]).values()))
        return {"parameters": (size,), "sequence_length": data.shape[1:2]} | self.state_shapes(data.shape[1])

    def expand(self, data: Operand, parameters: Operand, *others: Operand) -> Any:
        require_shape("parameters", parameters.type, self.parameter_shapes(data.type)["parameters"])
        weights, offset = [], 0
        for shape in self.weight_shapes(data.shape[2]).values():
            weights.append(ViewAs(shape, offset)(parameters))
            offset += math.prod(shape)
        # MXNet exports the zero states of a layer with a batch size of 0, for "unknown".
        shapes = self.state_shapes(data.shape[1]).values()
        states = [
            filled(data, 0, data.type.with_shape(*shape)) if state.shape == (shape[0], 0, shape[2]) else state
            for state, shape in zip(others, shapes, strict=False)
        ]
        stack, inputs = RecurrentStack(**self.options), [data, *states, *others[len(states) :], *weights]
        stack.infer(*(operand.type for operand in inputs))  # Calling it would put its name in errors.
        return stack.expand(*inputs)


class ParameterConcat(Op, name="_rnn_param_concat"):
    """The flat parameter vector of `RNN`, from its pieces."""

    inputs = ("*data",)
    dim: int = 1

    def expand(self, *parts: Operand) -> Any:
        return _mxnet("Concat", dim=self.dim)(*parts)


def _mxnet(name: str, **attributes: Any) -> Op:
    return REGISTRY[name](**attributes)
