"""Export: a block's prediction as a graph with named weights, and as MXNet's pair of files."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.graph import Node, Value
from gluonlike.core.state import override, state
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import arrays_in, map_arrays
from gluonlike.core.types import DTYPE_CODES, Array, Shape
from gluonlike.errors import ArgumentError, TraceError
from gluonlike.formats.model_files import ArrayFormat, write_model
from gluonlike.formats.symbol_json.writing import dumps
from gluonlike.nn.hybrid.tracing import BlockTrace, Call, Forward, SilentTrace, device_of
from gluonlike.nn.parameter import parameter_behind, to_numpy
from gluonlike.ops.graph_checks import RequireShape
from gluonlike.support.files import StrPath
from gluonlike.sym import Symbol
from gluonlike.symbolic.mixed_precision import with_casts

Axis: TypeAlias = tuple[int, int]
"""The number of an input, and one of its axes."""

_MOST_GROUPS = 16


def fixed_sizes(graph_for: Callable[[Sequence[Shape]], object], shapes: Sequence[Shape]) -> list[Shape]:
    """`shapes`, with 0 for each size that can change while `graph_for` gives an equal result."""
    original = graph_for(shapes)

    def is_same(group: Sequence[Axis], size: int) -> bool | None:
        resized = [
            tuple(size if (number, axis) in group else own for axis, own in enumerate(shape))
            for number, shape in enumerate(shapes)
        ]
        try:
            return graph_for(resized) == original
        except Exception:  # The user's code may refuse a size in any way.
            return None

    def is_free(number: int, axis: int) -> bool:
        size = shapes[number][axis]
        for group in itertools.islice(_groups(shapes, number, axis), _MOST_GROUPS):
            if near := {is_same(group, other) for other in (size + 1, 2 * size)} - {None}:
                # Far sizes find branches such as `if length > 512`.
                return all(near) and False not in (is_same(group, far) for far in (1, 1024 * size))
        return False

    return [
        tuple(0 if is_free(number, axis) else size for axis, size in enumerate(shape))
        for number, shape in enumerate(shapes)
    ]


def _groups(shapes: Sequence[Shape], number: int, axis: int) -> Iterator[Sequence[Axis]]:
    """The axis alone, and then with axes of other inputs that may have to equal it, as batches do."""
    yield [(number, axis)]
    alike = [
        [(other, place) for place, size in enumerate(shape) if size == shapes[number][axis]]
        for other, shape in enumerate(shapes)
        if other != number
    ]
    alike = [axes for axes in alike if axes]
    for count in range(len(alike), 0, -1):
        for chosen in itertools.combinations(alike, count):
            yield from itertools.product([(number, axis)], *chosen)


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
    if trace.read_shapes and trace.has_dynamic_shapes:
        raise TraceError("Cannot export a block that reads shapes while some of them depend on values.")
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


def export(
    recording: Recording, path: StrPath, epoch: int, format: ArrayFormat, remove_amp_cast: bool = True
) -> tuple[str, str]:
    """Returns the names of the two files."""
    _, outputs, arrays, _ = recording
    if state.precision and not remove_amp_cast:
        outputs, _ = with_casts(outputs, state.precision)
    symbol = Symbol.from_values(outputs)
    auxiliary = set(symbol.list_auxiliary_states())
    keyed = {f"{'aux' if name in auxiliary else 'arg'}:{name}": array for name, array in arrays.items()}
    return write_model(path, epoch, symbol.tojson(remove_amp_cast), keyed, format)
