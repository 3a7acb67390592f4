"""A block's prediction as a graph with named weights, which stands apart from the block."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

from gluonlike.core.errors import ArgumentError
from gluonlike.core.graph import Node, Value
from gluonlike.core.state import override
from gluonlike.core.types import DTYPE_CODES, Array
from gluonlike.nn.parameter import parameter_behind
from gluonlike.nn.placement import to_numpy
from gluonlike.nn.structure import arrays_in
from gluonlike.nn.tracing import BlockTrace, Call, Forward, Rehearsal, device_of


class Recording(NamedTuple):
    inputs: list[Node]
    outputs: list[Value]
    arrays: dict[str, Array]
    result: Any
    """The outputs as symbols, nested as the block returned them."""


def record(forward: Forward, example: Call) -> Recording:
    with override(training=False, recording=False):
        trace = Rehearsal(device_of(example))
        result = trace.run(forward, example)
        outputs = [trace.value_of(array) for array in arrays_in(result)]
    if not outputs:
        raise ArgumentError("The block returns no arrays, so there is no graph to export.")
    if trace.read_shapes:
        shapes = ", ".join(f"{node.name} {node.outputs[0].type.shape}" for node in trace.inputs)
        warnings.warn(
            f"The block reads a shape, so the exported graph may hold only for these inputs: {shapes}. "
            "To keep sizes open, use reshape's codes 0 and -1, or operators such as reshape_like.",
            stacklevel=4,
        )
    arrays = _stored_arrays(trace, trace.variables_used([value.node for value in outputs]))
    return Recording(trace.inputs, outputs, arrays, result)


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
