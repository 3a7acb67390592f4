"""Rewriting a float graph with int8 operators."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY
from gluonlike.core.types import FLOAT32, INT8, Array
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.selection import Clip
from gluonlike.ops.nn.activation import Activation
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.quantized.layers import SIGNED, Int8Convolution, Int8Dense, Int8Pooling
from gluonlike.ops.quantized.primitives import UINT8_MAX, Decode, Encode
from gluonlike.ops.tensor.lookup import Embedding
from gluonlike.ops.tensor.repeating import Pad
from gluonlike.ops.tensor.shape import Reshaping
from gluonlike.quantization.calibration import Calibration
from gluonlike.quantization.layers import Layer
from gluonlike.quantization.model import GraphEditor, Model
from gluonlike.quantization.options import Options
from gluonlike.quantization.recurrent import quantize_recurrent
from gluonlike.quantization.scales import QuantParams, round_weights
from gluonlike.quantization.selection import LayerSelection

_ADDITIONS = "elemwise_add", "broadcast_add", "add_n"


class Rewriter:
    """Gives every value a float version, and some an int8 version too. Unused versions are dropped."""

    def __init__(
        self, model: Model, selection: LayerSelection, calibration: Calibration, options: Options
    ) -> None:
        self._editor, self._selection, self._calibration, self._options = (
            GraphEditor(model),
            selection,
            calibration,
            options,
        )
        self._per_channel = options.quantize_granularity == "channel-wise"
        self._quantized: dict[Value, tuple[Value, QuantParams]] = {}
        self._rounded: dict[Value, Value] = {}
        self._shared: dict[Node, list[Value]] = {}
        """The variables of the layers that are called more than once, by their first calls."""

    def run(self) -> Model:
        editor = self._editor
        for node in editor.graph.inputs:
            self._encode_results(node)
        for node, op in editor.nodes():
            self._rewrite(node, op)
            self._encode_results(node)
        return editor.finish([editor.current[value] for value in editor.source.outputs])

    def _rewrite(self, node: Node, op: Op) -> None:
        editor = self._editor
        inputs = [editor.current[value] for value in node.inputs]
        if node.name in self._selection.excluded:
            editor.replace(node, op, inputs)
        elif node in self._selection.layers:
            self._rewrite_layer(node, self._selection.layers[node])
        elif op.name in _ADDITIONS or (isinstance(op, Pooling) and node not in self._selection.passing):
            # Reading int8 values that exist anyway saves storing the floats.
            editor.replace(
                node,
                op,
                [self._decoded(v) if v in self._quantized else editor.current[v] for v in node.inputs],
            )
        elif not (self._rewrite_embedding(node, op) or quantize_recurrent(editor, node, self._per_channel)):
            editor.replace(node, op, inputs)

    def _encode_results(self, node: Node) -> None:
        inherited = self._quantized[node.inputs[0]][1] if node in self._selection.passing else None
        for value in node.outputs:
            if params := inherited or self._calibration.quant_params.get(value):
                self._quantized[value] = self._encoded(value, params), params

    def _encoded(self, value: Value, params: QuantParams) -> Value:
        """`value` in int8, quantized as far upstream as possible, so that no floats are stored."""
        node, editor = value.node, self._editor
        name = f"{node.name}_codes"
        if value in self._quantized and self._quantized[value][1] == params:
            return self._quantized[value][0]
        if node.op and self._selection.can_run_in_int8(node):
            if value in self._quantized:
                return editor.call(Encode(*params), [self._decoded(value)], name)
            parts = [self._encoded(part, params) for part in node.inputs]
            return editor.call(_int8_form(node.op, params.zero_point), parts, name)
        unclipped, low, high = _clipping_of(value)
        is_implied = (low, params.zero_point) == (0, 0) and high >= UINT8_MAX * params.scale * (1 - 1e-6)
        source = unclipped if is_implied else value  # Saturation does the work of a ReLU.
        return editor.call(Encode(*params), [editor.current[source]], name)

    def _decoded(self, value: Value) -> Value:
        quantized, params = self._quantized[value]
        return self._editor.call(Decode(*params), [quantized], f"{value.node.name}_values")

    def _rewrite_layer(self, node: Node, layer: Layer) -> None:
        editor, source = self._editor, node.inputs[0]
        if source in self._quantized:
            data, (step, zero_point) = self._quantized[source]
        else:
            is_unsigned = self._options.quantized_dtype != "int8" and _is_never_negative(source)
            data, step, zero_point = editor.current[source], 1.0, 0 if is_unsigned else SIGNED
        calls = self._selection.calls_of(node)
        if len(calls) == 1:
            weight, scale, bias = self._stored(calls, layer, step)
        else:  # Each call has its own step, but storing a scale for each would take more than the weights.
            if node is calls[0]:
                self._shared[node] = self._stored(calls, layer, 1.0)
            weight, scale, bias = self._shared[calls[0]]
            scale = editor.call(REGISTRY["_mul_scalar"](step), [scale], f"{node.name}_scale")
        kind = Int8Convolution if isinstance(layer.op, Convolution) else Int8Dense
        attributes = {name: value for name, value in layer.op.attributes.items() if name in kind.fields}
        editor.replace(node, kind(**attributes, zero_point=zero_point), [data, weight, scale, bias])

    def _stored(self, calls: Sequence[Node], layer: Layer, step: float) -> list[Value]:
        """The weight, scale and bias that all `calls` of a layer share."""
        node, bias, calibration = calls[0], layer.bias, self._calibration
        weight, scales, error = self._weights(node, layer.weight)
        for factors, means in (
            (error, calibration.input_means),
            (layer.weight + error, calibration.input_errors),
        ):
            if seen := [means[call] for call in calls if call in means]:
                bias = bias - layer.mean_output(factors, np.mean(seen, axis=0))
        return [
            weight,
            self._editor.variable(f"{node.name}_scale", (scales * step).astype(FLOAT32)),
            self._editor.variable(f"{node.name}_int8_bias", bias.astype(FLOAT32)),
        ]

    def _rewrite_embedding(self, node: Node, op: Op) -> bool:
        """The table is stored in int8, and the rows that are looked up are converted."""
        if not isinstance(op, Embedding) or self._options.quantize_mode != "full":
            return False
        editor = self._editor
        if (table := editor.source.constant(node.inputs[1])) is None or table.dtype != FLOAT32:
            return False
        ids, (weight, scales, _) = editor.current[node.inputs[0]], self._weights(node, table)
        rows = editor.call(Embedding(op.input_dim, op.output_dim, INT8), [ids, weight], f"{node.name}_steps")
        column = editor.variable(f"{node.name}_scale", scales.astype(FLOAT32)[:, None])
        factors = editor.call(Embedding(op.input_dim, 1), [ids, column], f"{node.name}_factors")
        editor.replace(
            node,
            REGISTRY["broadcast_mul"](),
            [editor.call(Cast(FLOAT32), [rows], f"{node.name}_cast"), factors],
        )
        return True

    def _weights(self, node: Node, values: Array) -> tuple[Value, Array, Array]:
        """The int8 variable, its scales and the rounding error. Shared weights stay shared."""
        rounded, key = round_weights(values, node.name, self._per_channel), node.inputs[1]
        if key not in self._rounded:
            self._rounded[key] = self._editor.variable(f"{node.name}_int8_weight", rounded.steps)
        return self._rounded[key], rounded.scales, rounded.values - values


def _int8_form(op: Op, zero_point: int) -> Op:
    if isinstance(op, Pooling):
        return Int8Pooling(**op.attributes, zero_point=zero_point)
    return Pad(op.mode, op.pad_width, float(zero_point)) if isinstance(op, Pad) else op


def _is_never_negative(value: Value) -> bool:
    while isinstance(value.node.op, Pooling | Reshaping):
        value = value.node.inputs[0]
    return _clipping_of(value).low >= 0


class _Clipping(NamedTuple):
    """`source`, limited to the range from `low` to `high`."""

    source: Value
    low: float
    high: float


def _clipping_of(value: Value) -> _Clipping:
    """What the operators that end in `value` and only clip do together. Old graphs spell ReLU6 with two."""
    low, high = -math.inf, math.inf
    while (own := _bounds(value.node.op)) and max(low, own[0]) <= min(high, own[1]):
        value, low, high = value.node.inputs[0], max(low, own[0]), min(high, own[1])
    return _Clipping(value, low, high)


def _bounds(op: Any) -> tuple[float, float] | None:
    """The range to which an operator clips its input, if that is all that it does."""
    name = op.act_type if isinstance(op, Activation) else getattr(op, "name", None)
    if isinstance(op, Clip):
        return op.a_min, op.a_max
    if name == "_maximum_scalar":
        return op.scalar, math.inf
    if name == "_minimum_scalar":
        return -math.inf, op.scalar
    return (0, math.inf) if name == "relu" else None
