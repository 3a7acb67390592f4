"""The quantization error of each layer, against the float model."""

import math
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.graph import Node, Value
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.nn import HybridBlock, SymbolBlock
from gluonlike.ops.quantized.layers import Int8Layer, Int8Pooling, Int8Recurrent
from gluonlike.ops.quantized.primitives import Encode
from gluonlike.ops.tensor.repeating import Pad
from gluonlike.ops.tensor.shape import Concat, Reshaping
from gluonlike.quantization.batches import Batches
from gluonlike.quantization.blocks import model_of
from gluonlike.quantization.folding import fold
from gluonlike.quantization.model import Model


class LayerError(NamedTuple):
    """Errors are root mean squares, relative to that of the float layer's output."""

    name: str
    own: float
    """When the layer is given the float model's input. Exclude the layers where this is largest."""
    accumulated: float
    """Within the quantized model, with the errors of all earlier layers."""


class Report(list[LayerError]):
    """The quantized layers in order. It prints as a table."""

    def worst(self, count: int = 1) -> list[str]:
        """Names for `exclude_layers`."""
        return [layer.name for layer in sorted(self, key=lambda layer: -layer.own)[:count]]

    def __str__(self) -> str:
        width = max(len("Layer"), *(len(layer.name) for layer in self))
        rows = (f"{name:{width}}  {own:9.2%}  {accumulated:11.2%}" for name, own, accumulated in self)
        return "\n".join([f"{'Layer':{width}}  Own error  Accumulated", *rows])


def layer_errors(
    network: HybridBlock, quantized: SymbolBlock, data: Any, num_examples: int | None = None
) -> Report:
    """Compare `quantized` with the `network` that it came from. `data` is like `calib_data`."""
    ctx = next(iter(quantized.collect_params().values())).list_ctx()[0]
    batches = Batches(data, len(quantized._input_names), num_examples, ctx, "the report")
    model = model_of(quantized, batches.first)[0]
    unfolded = {node.name for node in model.graph.nodes}
    original = fold(model_of(network, batches.first)[0], unfolded)
    twins = _twins(original, model)
    run_original, run_quantized = original.runner(ctx), model.runner(ctx)
    outputs = {Value(node): node for node in twins}
    floats = {value for twin in twins.values() for value in (Value(twin), twin.inputs[0])}
    squares = {node: np.zeros(3) for node in twins}
    known: dict[Value, Any] = {}
    constants = {value for node in twins for value in node.inputs[1:]}

    def keep(value: Value, array: Any) -> None:
        if value in floats:
            known[value] = array

    def compare(value: Value, array: Any) -> None:
        if value in constants:
            known[value] = array
        if (node := outputs.get(value)) and node.op:
            expected, source = known[Value(twins[node])].asnumpy(), known[twins[node].inputs[0]]
            encode = _encoding_of(node) if isinstance(node.op, Int8Layer) else None
            alone = node.op(
                encode(source) if encode else source, *(known[other] for other in node.inputs[1:])
            )
            results = alone[0] if isinstance(alone, list) else alone, array
            squares[node] += [
                _energy(expected),
                *(_energy(result.asnumpy() - expected) for result in results),
            ]

    for inputs in batches:
        run_original(inputs, keep)
        run_quantized(inputs, compare)
    return Report(
        LayerError(
            node.name,
            *(math.sqrt(error / total) if total else math.inf if error else 0.0 for error in errors),
        )
        for node, (total, *errors) in squares.items()
    )


def _twins(original: Model, quantized: Model) -> dict[Node, Node]:
    """For each quantized layer, the float one."""
    by_name = {node.name: node for node in original.graph.nodes}
    layers = [node for node in quantized.graph.nodes if isinstance(node.op, Int8Layer | Int8Recurrent)]
    if not layers or not all(node.name in by_name for node in layers):
        raise ArgumentError("The second model must be what quantize_net made of the first.")
    return {node: by_name[node.name] for node in layers}


def _encoding_of(layer: Node) -> Encode | None:
    """The node that quantized a layer's input, unless it reads floats."""
    node = layer.inputs[0].node
    while isinstance(node.op, Int8Pooling | Reshaping | Concat | Pad):
        node = node.inputs[0].node
    return node.op if isinstance(node.op, Encode) else None


def _energy(values: Array) -> float:
    return float(np.square(values, dtype=np.float64).sum())
