"""Shapes in which some sizes are unknown, and what an operator makes of them."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, ArrayType, Shape
from gluonlike.errors import MXNetError, ShapeError
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.math.binary import Binary

UNKNOWN = 0
FOLLOWED = -1
"""An unknown size that can be recognised in an operator's results."""

TRIALS = ({UNKNOWN: 480, FOLLOWED: 720}, {UNKNOWN: 960, FOLLOWED: 1680})
"""Stand-ins for those sizes, which most splits and strides divide."""

_KEEPS_SHAPE = frozenset(
    {
        *("Activation", "LeakyReLU", "hard_sigmoid", "softmax", "log_softmax", "Dropout"),
        *("BatchNorm", "LayerNorm", "InstanceNorm", "GroupNorm", "L2Normalization"),
        *("Cast", "amp_cast", "BlockGrad", "_copy", "zeros_like", "ones_like"),
    }
)


def keeps_shape(op: Op) -> bool:
    """Whether the result is shaped like the first input, whatever the others are."""
    return op.name in _KEEPS_SHAPE or (isinstance(op, Elementwise) and len(op.input_names()) == 1)


def alike_inputs(node: Node) -> Sequence[Value]:
    """The inputs that have the shape of the result, unless they broadcast."""
    assert node.op is not None
    if isinstance(node.op, Binary) or node.op.name == "add_n":
        return node.inputs
    return node.inputs[1:] if node.op.name == "where" else ()


def result_shapes(op: Op, shapes: Sequence[Shape | None]) -> list[Shape]:
    """The shapes of the results, or none if they do not follow. An input that is None may be a weight."""
    if shapes and shapes[0] is None:
        return []
    if keeps_shape(op) and shapes[0] is not None:
        return [shapes[0]]
    try:
        first, second = (_tried(op, shapes, trial) for trial in TRIALS)
    except MXNetError:  # The operator needs other sizes there.
        return []
    followed = tuple(trial[FOLLOWED] for trial in TRIALS)
    return [
        tuple(
            a if a == b else FOLLOWED if (a, b) == followed else UNKNOWN
            for a, b in zip(one.shape, other.shape, strict=True)
        )
        for one, other in zip(first, second, strict=False)
        if one.ndim == other.ndim
    ]


def merged_shapes(nodes: Sequence[Node], variables: Mapping[Node, Shape]) -> dict[Value, Shape]:
    """One pass forwards, in which inputs that must be alike fill in each other's unknown sizes."""
    shapes = {Value(node): shape for node, shape in variables.items()}
    for node in nodes:
        if node.op is None:
            continue
        alike = [shapes[value] for value in alike_inputs(node) if value in shapes]
        if alike and len(alike) == len(alike_inputs(node)):
            shapes[Value(node)] = _merged(node, alike)
        else:
            results = result_shapes(node.op, [shapes.get(value) for value in node.inputs])
            shapes.update(zip(node.outputs, results, strict=False))
    return shapes


def _merged(node: Node, shapes: Sequence[Shape]) -> Shape:
    rank, merged = max(map(len, shapes)), []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        if len(known := set(sizes) - {UNKNOWN, 1}) > 1:
            raise ShapeError(f"At node {node.name!r}: the shapes {' and '.join(map(str, shapes))} disagree.")
        merged.append(known.pop() if known else min(sizes))  # A 1 may broadcast to the unknown size.
    return tuple(merged)


def _tried(op: Op, shapes: Sequence[Shape | None], trial: Mapping[int, int]) -> Sequence[ArrayType]:
    types: list[Any] = [
        None
        if shape is None
        else ArrayType(tuple(size if size > 0 else trial[size] for size in shape), FLOAT32)
        for shape in shapes
    ]
    if None in types:
        weights = op.parameter_shapes(*types)
        for index, name in enumerate(op.input_names()[: len(types)]):
            if types[index] is None and name in weights:
                types[index] = ArrayType(weights[name], FLOAT32)
    return () if None in types else op.result_types(types)
