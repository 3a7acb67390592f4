"""Dynamic quantization of fused recurrent layers: int8 weights, and activations quantized at run time."""

import math

import numpy as np

from gluonlike.core.graph import Node
from gluonlike.core.types import FLOAT32, Array
from gluonlike.ops.nn.rnn.stack import RNN, RecurrentStack
from gluonlike.ops.quantized.layers import Int8Recurrent
from gluonlike.quantization.model import GraphEditor
from gluonlike.quantization.scales import round_weights


def quantize_recurrent(editor: GraphEditor, node: Node, per_channel: bool) -> bool:
    """Replace `node`, if it is such a layer and its weights are known."""
    op = node.op
    if not isinstance(op, RNN | RecurrentStack):
        return False
    given = dict(zip(op.input_names(), node.inputs, strict=True))
    names = ["parameters"] if isinstance(op, RNN) else list(op.weight_shapes(0))
    arrays = {name: array for name in names if (array := editor.source.constant(given.pop(name))) is not None}
    if len(arrays) < len(names) or any(array.dtype != FLOAT32 for array in arrays.values()):
        return False
    if isinstance(op, RNN):
        arrays = _unpacked(op, arrays["parameters"])
    states = [name for name in op.state_shapes(0) if name in given]
    # MXNet exports zero states with an open batch size. Without states, the layer starts from zeros.
    has_state = not all(getattr(given[name].node.op, "name", "") == "_zeros" for name in states)
    inputs = {name: editor.current[value] for name, value in given.items()}
    for name, array in arrays.items():
        if name.endswith("weight"):
            steps, scales = round_weights(array, node.name, per_channel)
            scale = name.removesuffix("weight") + "scale"
            array, inputs[scale] = steps, editor.variable(f"{node.name}_{scale}", scales.astype(FLOAT32))
        inputs[name] = editor.variable(f"{node.name}_{name}", array)
    quantized = Int8Recurrent(**op.options, has_state=has_state)
    editor.replace(node, quantized, [inputs[name] for name in quantized.input_names()])
    return True


def _unpacked(op: RNN, flat: Array) -> dict[str, Array]:
    without_input, with_one = (
        sum(map(math.prod, op.weight_shapes(features).values())) for features in (0, 1)
    )
    shapes = op.weight_shapes((flat.size - without_input) // (with_one - without_input))
    pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}
