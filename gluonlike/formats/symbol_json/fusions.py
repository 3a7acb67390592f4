"""The nodes in which MXNet fused a convolution or a dense layer with what follows it, for oneDNN."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.errors import FormatError
from gluonlike.ops.math.matrix import FullyConnected
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.normalization import BatchNorm


class FusionOptions(Op):
    """The attributes that MXNet's versions give a fused or quantized node, beside those of its float form."""

    name = "a fused or quantized operator"
    quantized: bool = False
    min_calib_range: float | None = None
    max_calib_range: float | None = None
    enable_float_output: bool = False
    enabled_float_output: Literal["float32"] | None = None
    dedup_sum: bool = False
    """The addend is the data, and is passed once."""
    # The subgraph and the inputs say the same as these.
    with_bn: bool = False
    with_act: bool = False
    with_relu: bool = False
    with_eltwise: bool = False
    with_sum: bool = False
    with_postsum_act: bool = False
    with_postsum_relu: bool = False
    channel_wise_quantize: bool | None = None

    @property
    def gives_floats(self) -> bool:
        return self.enable_float_output or self.enabled_float_output is not None


class Fusion(NamedTuple):
    """A fused node, taken apart. Its values are those of the graph around it."""

    options: FusionOptions
    layer: Op
    operands: list[Value]
    """The data, the weight and any bias."""
    norm: BatchNorm | None
    statistics: list[Value]
    """The inputs of `norm`, apart from the data."""
    steps: list[tuple[Op, list[Value | None]]]
    """The operators after those, with None for the result of the one before."""
    ranges: list[Value]

    @classmethod
    def of(cls, bodies: Sequence[Graph], inputs: Sequence[Value], options: FusionOptions) -> "Fusion":
        layer, *later = chain = _chain(bodies)
        sums = [node for node in later if len(node.inputs) == 2 and options.dedup_sum]
        repeated = [value for node in sums for value in node.inputs if value not in layer.inputs]
        # The node takes its inputs in the order of their use. The subgraph may list an addend first.
        used = dict.fromkeys(value for node in chain for value in node.inputs if not value.node.op)
        variables = [value for value in used if value not in repeated]
        if len(inputs) < len(variables):
            raise FormatError(f"its subgraph has {len(variables)} variables, but it has {len(inputs)} inputs")
        outer = dict.fromkeys(used, inputs[0]) | dict(zip(variables, inputs, strict=False))
        norm, statistics = None, []
        if later and isinstance(later[0].op, BatchNorm):
            norm, statistics = later[0].op, [outer[value] for value in later.pop(0).inputs[1:]]
        assert layer.op is not None
        steps = [(node.op, [outer.get(value) for value in node.inputs]) for node in later if node.op]
        operands = [outer[value] for value in layer.inputs]
        return cls(options, layer.op, operands, norm, statistics, steps, list(inputs[len(variables) :]))

    @property
    def addends(self) -> list[Value]:
        return [value for _, inputs in self.steps for value in inputs if value is not None]

    def after_layer(self, result: Value, addends: Mapping[Value, Value], name: str) -> Value:
        """The node's result from that of the layer and its normalization."""
        for index, (op, inputs) in enumerate(self.steps):
            values = [result if value is None else addends[value] for value in inputs]
            result = Value(Node(op, values, f"{name}_step{index}"))
        return result

    def in_float(self, name: str) -> Value:
        """The result of a node that is not quantized, from the operators that were fused."""
        result = Value(Node(self.layer, self.operands, f"{name}_layer"))
        if self.norm:
            folded = BatchNorm(**self.norm.attributes | {"use_global_stats": True})
            result = Value(Node(folded, [result, *self.statistics], f"{name}_norm"))
        result = self.after_layer(result, {value: value for value in self.addends}, name)
        result.node.name = name
        return result


def _chain(bodies: Sequence[Graph]) -> list[Node]:
    """The nodes of the one subgraph: a layer, and then operators that each read the one before."""
    nodes = bodies[0].nodes if len(bodies) == 1 else []
    computed = [[value for value in node.inputs if value.node.op] for node in nodes]
    if (
        not nodes
        or not isinstance(nodes[0].op, Convolution | FullyConnected)
        or computed[1:] != [[Value(node)] for node in nodes[:-1]]
        or bodies[0].outputs != [Value(nodes[-1])]
    ):
        raise FormatError(
            "it needs one subgraph that holds a convolution or a dense layer and a chain after it"
        )
    for node in nodes:
        if isinstance(node.op, BatchNorm) and not _can_fold(node.op, node.inputs[0].node.op):
            raise FormatError("its BatchNorm does not follow a convolution along the axis of the filters")
    return nodes


def _can_fold(norm: BatchNorm, layer: Op | None) -> bool:
    if not isinstance(layer, Convolution):
        return False
    return norm.axis % (len(layer.kernel) + 2) == layouts.channel_axis(layer.layout)
