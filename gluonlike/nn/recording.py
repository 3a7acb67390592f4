"""A block's prediction as a graph with named weights, which stands apart from the block."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gluonlike.core.graph import Node, Value
from gluonlike.core.state import override
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import arrays_in, map_arrays
from gluonlike.core.types import DTYPE_CODES, Array, Shape
from gluonlike.errors import ArgumentError
from gluonlike.formats.symbol_json.writing import dumps
from gluonlike.nn.fixed_sizes import fixed_sizes
from gluonlike.nn.parameter import parameter_behind
from gluonlike.nn.placement import to_numpy
from gluonlike.nn.tracing import BlockTrace, Call, Forward, SilentTrace, device_of
from gluonlike.ops.graph_checks import RequireShape


class Recording(NamedTuple):
    inputs: list[Node]
    outputs: list[Value]
    arrays: dict[str, Array]
    result: Any
    """The outputs as symbols, nested as the block returned them."""


def record(forward: Forward, example: Call, input_names: Sequence[str] = ()) -> Recording:
    """The graph has one input for each array argument, and refuses sizes for which it would be wrong."""
    shapes = [array.type.shape for array in arrays_in(example)]
    trace, outputs, result = _trace(forward, example, shapes)
    if trace.read_shapes:
        required = fixed_sizes(functools.partial(_description, forward, example), shapes)
        trace, outputs, result = _trace(functools.partial(_with_checks, forward, required), example, shapes)
    if not outputs:
        raise ArgumentError("The block returns no arrays, so there is no graph to export.")
    for variable, name in zip(trace.inputs, input_names, strict=False):
        variable.name = name
    arrays = _stored_arrays(trace, trace.variables_used([value.node for value in outputs]))
    return Recording(trace.inputs, outputs, arrays, result)


def _trace(forward: Forward, example: Call, shapes: Sequence[Shape]) -> tuple[BlockTrace, list[Value], Any]:
    # A new symbol for each place, even if the example has one array in several.
    types = (array.type.with_shape(*shape) for array, shape in zip(arrays_in(example), shapes, strict=True))
    call = map_arrays(lambda _: Symbolic(Value(Node(None, types=(next(types),)))), example)
    with override(training=False, recording=False):
        trace = SilentTrace(device_of(example))
        result = trace.run(forward, call)
        return trace, [trace.value_of(array) for array in arrays_in(result)], result


def _description(forward: Forward, example: Call, shapes: Sequence[Shape]) -> object:
    """Equal for two sets of shapes if they give the same graph and constants."""
    trace, outputs, _ = _trace(forward, example, shapes)
    constants = [(array.type, to_numpy(array).tobytes()) for array in trace.constants.values()]
    return dumps(outputs), constants


def _with_checks(
    forward: Forward, required: Sequence[Shape], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    checked = (
        RequireShape(shape)(array) if any(shape) else array
        for array, shape in zip(arrays_in((args, kwargs)), required, strict=True)
    )
    return forward(*map_arrays(lambda _: next(checked), (args, kwargs)))


def _stored_arrays(trace: BlockTrace, used: set[Node]) -> dict[str, Array]:
    """The values of parameters and constants. Their variables get distinct names, and their types."""
    arrays: dict[str, Array] = {}
    for source, node in trace.externals.items():
        if node not in used:
            continue
        node.name = _distinct(node.name, [*arrays, *(variable.name for variable in trace.inputs)])
        if (parameter := parameter_behind(source)) is not None:
            values, node.annotations = parameter._values(), parameter._annotations()
        else:
            values = to_numpy(trace.constants[node])
            node.annotations = {"__shape__": str(values.shape), "__dtype__": str(DTYPE_CODES[values.dtype])}
            node.annotations["__grad_req__"] = "null"
        arrays[node.name] = values
    return arrays


def _distinct(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    while name in taken:
        name += "_"
    return name
