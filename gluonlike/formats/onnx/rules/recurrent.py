"""Recurrent layers: ONNX's LSTM, GRU and RNN, and a Scan for the cells that those cannot express."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonlike.core.types import FLOAT64, INT32, INT64
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.control_flow import scan
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.math.selection import Select
from gluonlike.ops.nn.rnn.layer import RNNLayer
from gluonlike.ops.primitives import Join, divide_axis, view
from gluonlike.ops.quantized.layers import Int8Recurrent

_CELLS: dict[str, tuple[str, Sequence[int], dict[str, Any]]] = {
    "lstm": ("LSTM", (0, 3, 1, 2), {}),
    "gru": ("GRU", (1, 0, 2), {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", (0,), {"activations": ["Tanh"]}),
    "rnn_relu": ("RNN", (0,), {"activations": ["Relu"]}),
}
"""By mode: ONNX's operator, the gates in its order, and its attributes."""


@rule(RNNLayer)
def rnn_layer(b: Builder, op: RNNLayer, *inputs: Value) -> Any:
    given: dict[str, Any] = op.named(inputs)
    data, states = given["data"], [given[name] for name in op.output_names()[1:]]
    if not data.size:
        return NotImplemented
    if op.projected or op.clip or data.type.dtype == FLOAT64:  # ONNX Runtime has no cells in float64.
        return _scanned(b, op, given, lambda step: op.expand(*(step[name] for name in op.input_names())))
    op_type, order, attributes = _CELLS[op.mode]
    units = states[0].shape[1]

    def reordered(*names: str) -> Any:
        gates = [divide_axis(given[name], 0, [units] * len(order)) for name in names]
        return _with_leading_axis(Join(0)(*(each[gate] for each in gates for gate in order)))

    output, *finals = b.nodes(
        op_type,
        1 + len(states),
        data,
        reordered("i2h_weight"),
        reordered("h2h_weight"),
        reordered("i2h_bias", "h2h_bias"),
        b.cast(given["lengths"], INT32) if op.masked else None,
        *map(_with_leading_axis, states),
        hidden_size=units,
        direction="reverse" if op.reverse else "forward",
        **attributes,
    )
    finals = [b.node("Squeeze", final, [0], type=states[0].type) for final in finals]
    if op.masked:  # An empty sequence keeps its state, which ONNX leaves open.
        has_steps = b.cast(view(given["lengths"], (data.shape[1], 1)) >= 1, data.type.dtype)
        finals = [Select()(has_steps, final, state) for final, state in zip(finals, states, strict=True)]
    return [b.node("Squeeze", output, [1]), *finals]


@rule(Int8Recurrent)
def int8_recurrent(b: Builder, op: Int8Recurrent, *inputs: Value) -> Any:
    class Scanned(Int8Recurrent):
        def run_layer(self, rnn_layer: RNNLayer, given: Mapping[str, Any], weights: Mapping[str, Any]) -> Any:
            return _scanned(b, rnn_layer, given, lambda step: op.run_layer(rnn_layer, step, weights))

    return Scanned(**op.attributes).expand(*inputs) if inputs[0].size else NotImplemented


def _scanned(
    b: Builder, op: RNNLayer, given: Mapping[str, Any], run: Callable[[dict[str, Any]], Any]
) -> list[Value]:
    """`run` gives the layer's results for inputs by name. Each step calls it on sequences of one entry."""
    names, data = op.output_names()[1:], given["data"]

    def step(rows: Sequence[Value], states: Sequence[Value]) -> list[Value]:
        inputs = {**given, "data": _with_leading_axis(rows[0]), **dict(zip(names, states, strict=True))}
        if op.masked:
            inputs["lengths"] = b.cast(b.cast(given["lengths"], INT64) - rows[1], given["lengths"].type.dtype)
        output, *advanced = run(inputs)
        return [view(output, output.shape[1:]), *advanced]

    times = [b.positions(data.shape[0], 1)] if op.masked else []
    return scan(b, step, [data, *times], [given[name] for name in names], op.reverse)


def _with_leading_axis(data: Value) -> Any:
    return view(data, (1, *data.shape))
