"""A capture: one traced call of a block, which can be run again on other arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

from gluonlike.compiler.executable import Report, callable_graph
from gluonlike.compiler.static_inputs import StaticInputs
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import pinned
from gluonlike.core.sizes.families import Family
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import arrays_in, leaves, map_arrays
from gluonlike.core.types import Shape
from gluonlike.errors import TraceError
from gluonlike.nd import NDArray
from gluonlike.nn import changes
from gluonlike.nn.block import Block
from gluonlike.nn.hooks import OpHook
from gluonlike.nn.hybrid.cache_key import arrays_hidden_in
from gluonlike.nn.hybrid.escapes import holds_a_size
from gluonlike.nn.hybrid.guards import Guard
from gluonlike.nn.hybrid.tracing import BlockTrace, Call, Forward, SilentTrace, device_of
from gluonlike.nn.parameter import Parameter, parameter_behind
from gluonlike.sym import Symbol


class Capture:
    """A compiled graph, where its inputs come from, and how its outputs are arranged."""

    def __init__(
        self, forward: Forward, call: Call, name: str, report: Report, family: Family[Any] | None = None
    ) -> None:
        """With a `family`, the code sees its symbolic sizes, and the graph holds for all its shapes."""
        self.ctx = device_of(call)
        trace, result = _trace(forward, placeholders(call, family.shapes) if family else call, self.ctx)
        self.read_shapes = trace.read_shapes
        self.why_eager = trace.why_eager
        self.versions_read = trace.versions_read
        _require_no_hidden_symbols(result)

        outputs = [trace.value_of(array) for array in arrays_in(result)]
        positions = {value: position for position, value in enumerate(dict.fromkeys(outputs))}
        self._result = map_arrays(lambda array: _Output(positions[trace.value_of(array)]), result)
        self._result = pinned(self._result)
        self._is_one_array = isinstance(result, Operand)
        is_flat = type(result) in (list, tuple) and all(isinstance(item, Operand) for item in result)
        self._is_flat = is_flat and len(positions) == len(outputs)

        used = trace.variables_used([*(value.node for value in outputs), *trace.nodes])
        sources = {node: source for source, node in trace.externals.items() if node in used}
        arguments = {node: position for position, node in enumerate(trace.inputs) if family or node in used}
        parameters = {node: source for node, source in sources.items() if node not in trace.constants}
        constants = {node: array for node, array in trace.constants.items() if node in used}
        self._positions = list(arguments.values())
        self._parameters: list[Any] = list(parameters.values())
        self._constants = list(constants.values())
        self._externals: tuple[int | None, StaticInputs] = None, StaticInputs()
        graph = Graph([*arguments, *parameters, *constants], positions, trace.nodes)
        self.compiled = callable_graph(graph, name, [*arrays_in(call), *self._constants], family, report)

    def run(self, arrays: list[Tensor], op_hook: OpHook | None = None) -> Any:
        """The block's result, given the distinct arrays among the arguments."""
        inputs = [arrays[position] for position in self._positions]
        externals = self._current_externals()
        if op_hook is None:
            outputs = self.compiled(inputs, NDArray, self.ctx, externals)
        else:
            graph = self.compiled.graph_for([array.type for array in inputs])
            outputs = op_hook.run(graph, [*inputs, *externals.tensors], self.ctx)
        if self._is_one_array:
            return outputs[0]
        if self._is_flat:
            return type(self._result)(outputs)
        return map_arrays(lambda output: outputs[output.position], self._result)

    def _current_externals(self) -> StaticInputs:
        """The parameters' arrays and the constants. A `data()` that a user overrides is asked each time."""
        fetched_at, static = self._externals
        if fetched_at != (now := changes.latest):
            tensors = [*(parameter.data(self.ctx) for parameter in self._parameters), *self._constants]
            fresh = StaticInputs(tensors)
            if fresh.types == static.types:
                fresh.types = static.types  # The same object compares at once.
            is_plain = all(
                getattr(each.data, "__func__", None) is Parameter.data for each in self._parameters
            )
            self._externals = (now if is_plain else None), (static := fresh)
        return static


class _Output(Operand):
    """Marks the place of a graph's output in a result."""

    def __init__(self, position: int) -> None:
        self.position = position


def placeholders(call: Call, shapes: Sequence[Shape] | None = None) -> Call:
    """`call` without the values of its arrays. `shapes` replaces those of the distinct ones."""
    arrays = {id(array): array.type for array in arrays_in(call)}
    types = [
        type.with_shape(*shapes[index]) if shapes else type for index, type in enumerate(arrays.values())
    ]
    symbols = {
        key: Symbolic(Value(Node(None, types=(type,)))) for key, type in zip(arrays, types, strict=True)
    }
    example: Call = map_arrays(lambda array: symbols[id(array)], call)
    return example


def generalize(
    forward: Forward, call: Call, exact: Capture, guard: Guard, family: Family[Any], report: Report
) -> Capture | None:
    """A capture for all of `family`, if the code does with symbolic sizes what it did in `exact`."""
    if guard.asks_for_types:
        family.scope.pinned_by = "code that calls type()"
        return None
    try:
        capture = Capture(forward, call, exact.compiled.name, report, family)
    except Exception as error:  # Users' code may refuse a symbolic size in any way.
        capture, family.scope.pinned_by = None, f"code that raised {type(error).__name__} for a symbolic one"
    if holds_a_size([*guard.objects.values(), capture and capture._result]):
        # Others may read what the code has noted down, so it is traced for each size.
        _trace(forward, call, exact.ctx)
        capture, family.scope.pinned_by = None, "code that keeps it after the call"
    if capture is None:
        return None
    graph = capture.compiled.graph_for([array.type for array in {id(x): x for x in arrays_in(call)}.values()])
    return capture if _outline(graph) == _outline(exact.compiled.graph) else None


def _outline(value: Any) -> Any:
    if not isinstance(value, Graph):
        return repr(value)
    return [(node.op.name, *map(_outline, node.op.deconstruct()[1])) for node in value.nodes if node.op]


def _trace(forward: Forward, call: Call, ctx: Context) -> tuple[BlockTrace, Any]:
    trace = BlockTrace(ctx)
    try:
        result = trace.run(forward, call)
        if trace.read_unknown_shape or not trace.is_typed:
            trace = BlockTrace(ctx)
            result = trace.run(forward, call)
    except Exception:
        if not trace.has_dynamic_shapes:
            raise
        # The code saw upper bounds. With the true sizes it may work, or else it fails for itself.
        trace, result = BlockTrace(ctx), None
        trace.why_eager = "The code needs a size that depends on values."
    if trace.has_dynamic_shapes and trace.read_shapes:
        trace.why_eager = "The code reads shapes, and some depend on values."
    # In the order of first use, so that a seed gives the weights that an eager call would.
    for parameter in map(parameter_behind, trace.externals):
        if parameter is not None:
            parameter._finish_deferred_init()
    return trace, result


def _require_no_hidden_symbols(result: Any) -> None:
    for path, leaf in leaves(result, "result"):
        if not isinstance(leaf, Operand) and any(array._ctx is None for array in arrays_hidden_in(leaf)):
            raise TraceError(
                f"The {path} is a {type(leaf).__name__} that holds arrays, which a hybridized block cannot "
                "return. Return them in a tuple, a named tuple, a list or a dict."
            )


def require_no_carried_state(root: Block, forward: Forward, call: Call) -> None:
    """After a trace of `call`: raise if the next call would read a symbol that this one left, and renew it.

    An attribute that is only written, or is written once and then only read, changes no result.
    """
    before = {node: (block, name) for block, name, node in _kept_symbols(root)}
    if not before:
        return
    silent = SilentTrace(device_of(call))
    result = silent.run(forward, call)
    read = {value.node for node in silent.nodes for value in node.inputs} | set(_nodes_in(result))
    renewed = {(block, name) for block, name, node in _kept_symbols(root) if node not in before}
    for node, (block, name) in before.items():
        if node in read and (block, name) in renewed:
            raise TraceError(
                f"{block._title()} carries an array from one call to the next in self.{name}, which a "
                "hybridized block cannot do. Return it, and pass it to the next call as an argument."
            )


def _kept_symbols(root: Block) -> Iterator[tuple[Block, str, Node]]:
    for block in root._walk():
        for name, value in vars(block).items():
            yield from ((block, name, node) for node in _nodes_in(value))


def _nodes_in(value: object) -> Iterator[Node]:
    """The nodes of traced symbols. Free ones, such as a SymbolBlock's graph, have no types."""
    symbols = (array for array in arrays_in(value) if isinstance(array, Symbol))
    return (output.node for symbol in symbols for output in symbol._values if output.node.types)
