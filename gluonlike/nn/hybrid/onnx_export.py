"""A block's prediction as an ONNX file."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.graph import Node, Value
from gluonlike.core.operand import Operand
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import arrays_in, leaves
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, DTypeError, ExportError
from gluonlike.formats import onnx
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid.export import _stored_arrays, _trace
from gluonlike.nn.hybrid.tracing import BlockTrace, Call
from gluonlike.nn.parameter import parameter_behind
from gluonlike.support.files import StrPath


def export_block(
    block: Block, path: StrPath, example: Call | None, metadata: Mapping[str, Any] | None, **options: Any
) -> None:
    """`options` are those of `formats.onnx.export`."""
    example = example or _image_for(block)
    for place, value in leaves(example.args, "inputs"):
        if hasattr(value, "__array__") and getattr(value, "ndim", 0) > 0 and not isinstance(value, Operand):
            raise DTypeError(f"{place} is a {type(value).__name__}. Convert it with nd.array().")
    shapes = [array.type.shape for array in arrays_in(example)]
    trace = functools.partial(_traced, block, example)
    onnx.export(path, trace, shapes, metadata={**_description(block), **(metadata or {})}, **options)


def placeholder(type: ArrayType) -> Symbolic:
    """An example of an input that takes no memory."""
    return Symbolic(Value(Node(None, types=(type,))))


def _image_for(block: Block) -> Call:
    side = getattr(getattr(block, "preprocess", None), "size", None)
    if not isinstance(side, int):
        raise ArgumentError(
            f"To export {block._title()}, pass example inputs after the path, or first call hybridize() and "
            "run it on a batch."
        )
    return Call((placeholder(ArrayType((1, 3, side, side))),), {})


def _description(block: Block) -> dict[str, Any]:
    """What the model zoo attaches to a model."""
    classes, preprocess = getattr(block, "classes", None), getattr(block, "preprocess", None)
    description: dict[str, Any] = {}
    if isinstance(classes, list | tuple):
        description["classes"] = list(map(str, classes))
    if dataclasses.is_dataclass(preprocess) and not isinstance(preprocess, type):
        description["preprocessing"] = dataclasses.asdict(preprocess)
    return description


def _traced(block: Block, example: Call, shapes: Sequence[Shape]) -> onnx.Traced:
    trace, outputs, _ = _trace(block._call, example, shapes)
    if trace.read_unknown_shape or not trace.is_typed:  # The parameters have only now got their shapes.
        trace, outputs, _ = _trace(block._call, example, shapes)
    if trace.read_shapes and trace.has_dynamic_shapes:
        raise ExportError("Cannot export a block that reads shapes while some of them depend on values.")
    for variable, name in zip(trace.inputs, getattr(block, "_input_names", ()), strict=False):
        variable.name = name  # A SymbolBlock keeps its own.
    used = trace.variables_used([value.node for value in outputs])
    return onnx.Traced(trace.inputs, outputs, functools.partial(_arrays, trace, used))


def _arrays(trace: BlockTrace, used: set[Node]) -> dict[str, Array]:
    for parameter in map(parameter_behind, trace.externals):
        if parameter is not None:
            parameter._finish_deferred_init()
    return _stored_arrays(trace, used)
