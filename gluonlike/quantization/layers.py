"""Which nodes have weights that can be quantized, and which of them the user excludes."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gluonlike.core.errors import ArgumentError
from gluonlike.core.graph import Node
from gluonlike.core.op import REGISTRY
from gluonlike.core.types import FLOAT32, Array
from gluonlike.ops import images
from gluonlike.ops.convolution import Convolution
from gluonlike.ops.int8_primitives import LONGEST_SUM
from gluonlike.ops.matrix import FullyConnected
from gluonlike.quantization.model import Model


class Layer(NamedTuple):
    """A convolution or a dense layer whose float32 weights are known."""

    op: Convolution | FullyConnected
    weight: Array
    bias: Array

    @classmethod
    def at(cls, node: Node, model: Model) -> "Layer | None":
        if not isinstance(node.op, Convolution | FullyConnected):
            return None
        weight, *bias = arrays = [model.constant(value) for value in node.inputs[1:]]
        if weight is None or any(array is None or array.dtype != FLOAT32 for array in arrays):
            return None
        return cls(node.op, weight, bias[0] if bias else np.zeros(len(weight), FLOAT32))

    @property
    def fits_32_bits(self) -> bool:
        return 0 < math.prod(self.weight.shape[1:]) <= LONGEST_SUM

    def input_means(self, data: Array) -> Array:
        """The mean of each input channel or feature over a batch."""
        if isinstance(self.op, FullyConnected):
            return data.reshape(-1, self.weight.shape[1]).mean(0, np.float64)
        channels = images.channel_axis(self.op.layout)
        return data.mean(tuple(axis for axis in range(data.ndim) if axis != channels), np.float64)

    def mean_output(self, weight: Array, input_means: Array) -> Array:
        """What other weights give on average, away from any padding."""
        if isinstance(self.op, FullyConnected):
            return weight @ input_means
        groups, channels = self.op.num_group, images.channel_axis(self.op.layout)
        per_channel = np.moveaxis(weight, channels, 1).reshape(
            groups, len(weight) // groups, weight.shape[channels], -1
        )
        return np.einsum("gfct,gc->gf", per_channel, input_means.reshape(groups, -1)).ravel()


def excluded_names(
    nodes: Sequence[Node],
    names: Iterable[str] | None,
    patterns: Iterable[str] | None,
    operators: Iterable[str] | None,
) -> frozenset[str]:
    """The names of the nodes that stay in float. A name or a pattern that fits no node is an error."""
    known, excluded = [node.name for node in nodes], set()
    for name in _listed(names):
        if name not in known:
            closest = ", ".join(map(repr, difflib.get_close_matches(name, known, 3, 0)))
            raise ArgumentError(
                f"Cannot exclude {name!r}: the model has no such layer. The closest are {closest}."
            )
        excluded.add(name)
    for pattern in _listed(patterns):
        try:
            matches = [name for name in known if pattern in name or re.search(pattern, name)]
        except re.error as error:
            raise ArgumentError(
                f"Cannot exclude {pattern!r}: it is no regular expression ({error})."
            ) from None
        if not matches:
            raise ArgumentError(
                f"Cannot exclude {pattern!r}: it matches no layer. The first is {known[0]!r}."
            )
        excluded.update(matches)
    for operator in _listed(operators):
        if operator not in REGISTRY:
            raise ArgumentError(
                f"Cannot exclude {operator!r}: there is no such operator. One is 'Convolution'."
            )
        kinds = [REGISTRY[operator], *[REGISTRY["_recurrent_stack"]] * (operator == "RNN")]
        excluded.update(node.name for node in nodes if type(node.op) in kinds)
    return frozenset(excluded)


def _listed(texts: Iterable[str] | None) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts or ()
