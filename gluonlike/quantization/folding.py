"""Folding batch normalization into the layer before it, and removing dropout."""

from collections import Counter
from collections.abc import Container

import numpy as np

from gluonlike.core.graph import Node, Value
from gluonlike.core.operand import REGISTRY
from gluonlike.core.types import FLOAT32
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.dropout import Dropout
from gluonlike.ops.nn.normalization import BatchNorm, BatchNormWithReLU
from gluonlike.quantization.layers import Layer
from gluonlike.quantization.model import GraphEditor, Model


def fold(model: Model, excluded: Container[str] = ()) -> Model:
    """A model with the same predictions. A layer keeps its name, and gives what its normalization gave."""
    editor = GraphEditor(model)
    uses = Counter([*model.outputs, *(value for node in editor.graph.nodes for value in node.inputs)])
    for node, op in editor.nodes():
        inputs = [editor.current[value] for value in node.inputs]
        is_foldable = isinstance(op, BatchNorm) and node.name not in excluded and uses[node.inputs[0]] == 1
        if isinstance(op, Dropout) and op.mode != "always":
            editor.current[Value(node)] = inputs[0]
        elif is_foldable and (layer := _folded(node, model)):
            source = node.inputs[0].node
            weights = (
                editor.variable(f"{source.name}_{role}", getattr(layer, role)) for role in ("weight", "bias")
            )
            editor.replace(source, layer.op, [editor.current[source.inputs[0]], *weights])
            result = editor.current[Value(source)]
            if isinstance(op, BatchNormWithReLU):
                result = editor.call(REGISTRY["relu"](), [result], f"{node.name}_relu")
            editor.current[Value(node)] = result
        else:
            editor.replace(node, op, inputs)
    return editor.finish([editor.current[value] for value in model.outputs])


def _folded(node: Node, model: Model) -> Layer | None:
    """The layer before the normalization `node`, with the weights that do the work of both."""
    norm, layer = node.op, Layer.at(node.inputs[0].node, model)
    vectors = [vector for value in node.inputs[1:] if (vector := model.constant(value)) is not None]
    if not isinstance(norm, BatchNorm) or norm.output_mean_var or layer is None or len(vectors) < 4:
        return None
    if isinstance(layer.op, Convolution):
        is_per_filter = norm.axis % layer.weight.ndim == layouts.channel_axis(layer.op.layout)
    else:
        is_per_filter = norm.axis == -1 or (norm.axis == 1 and layer.op.flatten)
    if not is_per_filter:
        return None
    gamma, beta, mean, variance = (vector.astype(np.float64) for vector in vectors)
    factor = (1 if norm.fix_gamma else gamma) / np.sqrt(variance + norm.eps)
    weight, bias = (layer.weight.T * factor).T, (layer.bias - mean) * factor + beta
    op = layer.op.from_attributes(layer.op.attributes | {"no_bias": False})
    return Layer(op, weight.astype(FLOAT32, order="C"), bias.astype(FLOAT32))
