"""Writing a block as MXNet's pair of files: a graph and its parameters."""

import warnings
from collections.abc import Iterable

from gluonlike.core.errors import ArgumentError
from gluonlike.core.files import StrPath
from gluonlike.core.graph import Node
from gluonlike.core.state import override
from gluonlike.core.types import DTYPE_CODES, Array
from gluonlike.formats.model_files import ArrayFormat, write_model
from gluonlike.frontend.sym import Symbol
from gluonlike.nn.parameter import parameter_behind
from gluonlike.nn.placement import to_numpy
from gluonlike.nn.structure import arrays_in
from gluonlike.nn.tracing import BlockTrace, Call, Forward, Rehearsal, device_of


def export(
    forward: Forward, example: Call, path: StrPath, epoch: int, format: ArrayFormat = "params"
) -> tuple[str, str]:
    """Trace `forward` on `example` and save it. Returns the names of the two files."""
    with override(training=False, recording=False):
        trace = Rehearsal(device_of(example))
        outputs = [trace.value_of(array) for array in arrays_in(trace.run(forward, example))]
    if not outputs:
        raise ArgumentError("The block returns no arrays, so there is no graph to export.")
    if trace.read_shapes:
        shapes = ", ".join(f"{node.name} {node.outputs[0].type.shape}" for node in trace.inputs)
        warnings.warn(
            f"The block reads a shape, so the exported graph may hold only for these inputs: {shapes}. "
            "To keep sizes open, use reshape's codes 0 and -1, or operators such as reshape_like.",
            stacklevel=3,
        )
    arrays = _stored_arrays(trace, trace.variables_used([value.node for value in outputs]))
    symbol = Symbol.from_values(outputs)
    auxiliary = set(symbol.list_auxiliary_states())
    keyed = {f"{'aux' if name in auxiliary else 'arg'}:{name}": array for name, array in arrays.items()}
    return write_model(path, epoch, symbol.tojson(), keyed, format)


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
        arrays[node.name] = values
    return arrays


def _distinct(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    while name in taken:
        name += "_"
    return name
