"""Data-free bias correction: a layer's mean input, estimated from batch normalization's statistics.

The idea is that of Nagel et al., "Data-Free Quantization Through Weight Equalization and Bias Correction".
"""

from typing import NamedTuple

import numpy as np

from gluonlike import nd
from gluonlike.core.context import cpu
from gluonlike.core.graph import Node, Value
from gluonlike.core.state import override
from gluonlike.core.types import Array
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.activation import Activation
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.normalization import BatchNorm, BatchNormWithReLU
from gluonlike.quantization.model import Model

_DRAWS = 256


class ActivationSamples(NamedTuple):
    """Typical values of an activation, with a column for each entry of its `axis`."""

    values: Array
    axis: int


def expected_inputs(model: Model) -> dict[str, Array]:
    """By name, for the convolutions that only elementwise operators separate from trained normalizations."""
    generator, means = np.random.default_rng(0), {}
    known: dict[Value, ActivationSamples] = {}
    for node in model.graph.nodes:
        op, inputs = node.op, [known[value] for value in node.inputs if value in known]
        if isinstance(op, BatchNorm) and (draws := _normalized(node, op, model, generator)):
            known[Value(node)] = draws
        elif isinstance(op, Convolution) and (draws := known.get(node.inputs[0])):
            if draws.axis % (len(op.kernel) + 2) == layouts.channel_axis(op.layout):
                means[node.name] = draws.values.mean(0)
        elif isinstance(op, Elementwise | Activation) and len(inputs) == len(node.inputs) and _alike(inputs):
            with override(recording=False, use_kernels=False):
                result = op(*(nd.array(each.values, cpu()) for each in inputs))
            known[Value(node)] = ActivationSamples(result.asnumpy(), inputs[0].axis)
    return {name: mean for name, mean in means.items() if np.isfinite(mean).all()}


def _alike(inputs: list[ActivationSamples]) -> bool:
    return len({(each.values.shape, each.axis) for each in inputs}) == 1


def _normalized(
    node: Node, op: BatchNorm, model: Model, generator: np.random.Generator
) -> ActivationSamples | None:
    vectors = [vector for value in node.inputs[1:] if (vector := model.constant(value)) is not None]
    if len(vectors) < 4:
        return None
    gamma, beta, mean, variance = vectors
    if not mean.any():  # Untrained statistics say nothing of the data.
        return None
    deviation = (1 if op.fix_gamma else gamma) * np.sqrt(variance / (variance + op.eps))
    half = generator.standard_normal((_DRAWS // 2, len(beta)))
    values = beta + deviation * np.vstack([half, -half]) / np.sqrt(np.square(half).mean(0))
    return ActivationSamples(values.clip(min=0) if isinstance(op, BatchNormWithReLU) else values, op.axis)
