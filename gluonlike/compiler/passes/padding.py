"""Letting a convolution supply the zeros of an explicit `Pad`, as models from TensorFlow have them."""

from collections.abc import Sequence

from gluonlike.compiler.passes.editing import call, new_node, rewrite
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.ops.nn.convolution import Convolve
from gluonlike.ops.primitives import Fill, Join, Permute
from gluonlike.ops.quantized.primitives import ConvolveInt8
from gluonlike.ops.tensor.repeating import Pad


def absorb_padding(graph: Graph) -> Graph:
    """Only after differentiation: a convolution with uneven padding has no gradient rule."""
    return rewrite(graph, _absorb)


def _absorb(node: Node) -> Sequence[Value] | None:
    op = node.op
    if not isinstance(op, Convolve | ConvolveInt8):
        return None
    (image, weight), zero = node.inputs, op.zero_point if isinstance(op, ConvolveInt8) else 0
    # A network's input is padded before it is made channels-last.
    permute = image.node.op if isinstance(image.node.op, Permute) else None
    axes, source = (permute.axes, image.node.inputs[0]) if permute else (range(image.type.ndim), image)
    pad, surplus, inner = list(op.pad), list(op.surplus or [0] * len(op.pad)), source
    while (found := _border_of(inner, zero)) is not None:
        kept, borders = found
        spatial = {axes.index(axis) - 1: widths for axis, widths in borders.items()}
        if not all(0 <= axis < len(pad) for axis in spatial):
            break
        inner = kept
        for axis, (before, after) in spatial.items():
            pad[axis] += before
            surplus[axis] += after - before
    if inner == source:
        return None
    padded = op.from_attributes(op.attributes | {"pad": tuple(pad), "surplus": tuple(surplus)})
    return new_node(padded, [call(permute, inner) if permute else inner, weight], node.name).outputs


def _border_of(value: Value, number: float) -> tuple[Value, dict[int, tuple[int, int]]] | None:
    """What lies inside a border of `number`, and by axis the widths before and after."""
    op, parts = value.node.op, value.node.inputs
    if isinstance(op, Pad) and op.mode == "constant" and op.constant_value == number:
        return parts[0], {axis: widths for axis, widths in enumerate(op.widths) if any(widths)}
    if not isinstance(op, Join):
        return None
    kept = [index for index, part in enumerate(parts) if not _is_all(part, number)]
    if len(kept) != 1 or not parts[kept[0]].type.size:
        return None
    lengths = [part.type.shape[op.axis] for part in parts]
    return parts[kept[0]], {op.axis: (sum(lengths[: kept[0]]), sum(lengths[kept[0] + 1 :]))}


def _is_all(value: Value, number: float) -> bool:
    return isinstance(value.node.op, Fill) and value.node.op.value == number
