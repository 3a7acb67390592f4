"""Running a block's Python on symbols."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.context import Context, current_context
from gluonlike.core.graph import Node, ancestors
from gluonlike.core.naming import NameManager
from gluonlike.core.numpy_mode import for_caller
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.state import state
from gluonlike.core.trace import Trace, automatic_name
from gluonlike.core.tree import arrays_in, map_arrays
from gluonlike.core.types import ArrayType, DType
from gluonlike.errors import DeferredInitializationError, TraceError
from gluonlike.nn.parameter import parameter_behind
from gluonlike.nn.remedies import point_at_user_code
from gluonlike.ops.deferred_effects import AssignState, DrawSeed
from gluonlike.ops.nn.dropout import Dropout
from gluonlike.sym import Symbol
from gluonlike.symbolic.open_trace import OpenSizeTrace


class Call(NamedTuple):
    """The arguments of one call."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]


Forward: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], Any]


_SAMPLERS = ("_random_", "_sample_", "_shuffle")
"""The starts of the names of operators that draw alike in every mode. They stay whole, as a file needs."""


class BlockTrace(OpenSizeTrace):
    """A trace whose nodes have MXNet's names, and which learns the shapes that parameters lack."""

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx, Symbol)
        self.inputs: list[Node] = []
        """One variable per distinct array among the arguments."""
        self._modes = state.training, state.recording

    def apply(self, op: Op, inputs: Sequence[Operand], name: str | None = None) -> Any:
        if (state.training, state.recording) == self._modes:
            return super().apply(op, inputs, name)
        # The graph runs in the modes of the call, so what an inner `autograd` scope does is spelled out.
        if isinstance(op, Dropout) and (state.training or op.mode == "always"):
            op = Dropout(op.p, "always", op.axes)
        elif op.is_composite and not op.name.startswith(_SAMPLERS):
            return self._expand(op, inputs)
        if self._modes[1] and not state.recording:
            stop = operator_named("BlockGrad")
            inputs = [Trace.apply(self, stop, [operand]) for operand in inputs]
        return super().apply(op, inputs, name)

    def seed(self, count: int = 1) -> Any:
        return super().apply(DrawSeed(count), ())

    def assign(self, target: Any, value: Any) -> None:
        super().apply(AssignState(), [target, super().apply(operator_named("BlockGrad"), [value])])

    def name_for(self, op: Op, name: str | None) -> str:
        return automatic_name(op, name)

    def run(self, forward: Forward, call: Call) -> Any:
        """The result of `forward` on variables that have the types of the arrays in `call`."""
        arrays = {id(array): array for array in arrays_in(call)}
        symbols = {
            key: self.variable("data" if len(arrays) == 1 else f"data{index}", array.type)
            for index, (key, array) in enumerate(arrays.items())
        }
        self.inputs = [symbol._value.node for symbol in symbols.values()]
        try:
            with self, NameManager():
                result = forward(*for_caller(map_arrays(lambda array: symbols[id(array)], call)))
        except TraceError as error:
            self._give_shapes_to_parameters()
            if not self.is_typed:
                self._require_shapes()
            point_at_user_code(error)
            raise
        self._give_shapes_to_parameters()
        self._require_shapes()
        return result

    @property
    def is_typed(self) -> bool:
        return all(node.types is not None for node in self.nodes)

    def variables_used(self, roots: list[Node]) -> set[Node]:
        """The variables on which `roots` depend."""
        used = {node for node in ancestors(roots) if node.op is None}
        for node in used.difference(self.inputs, self.externals.values()):
            raise TraceError(
                f"The symbol {node.name!r} is neither an argument nor a parameter of this call. Pass it as "
                "an argument, and keep no symbols from earlier calls."
            )
        return used

    def _expand(self, op: Op, inputs: Sequence[Operand]) -> Any:
        values = [self.value_of(operand) for operand in inputs]
        self._settle_parameters(op, values)
        symbols = [Symbol(value) for value in values]
        op.result_types([symbol.type for symbol in symbols])
        self.read_shapes = True  # An expansion holds literal shapes.
        return op.expand(*symbols)

    def _give_shapes_to_parameters(self) -> None:
        for source, node in self.externals.items():
            parameter = parameter_behind(source)
            if parameter is not None and node.types is not None and not parameter._has_shape:
                parameter.shape = node.types[0].shape

    def _require_shapes(self) -> None:
        for parameter in map(parameter_behind, self.externals):
            if parameter is not None and not parameter._has_shape:
                raise DeferredInitializationError(
                    f"Cannot infer the shape of parameter {parameter.name!r}, given as {parameter._shape}, "
                    "from the operators that use it. Give every size, or define infer_shape(self, *inputs) "
                    "to set its shape."
                ) from None


class SilentTrace(BlockTrace):
    """A trace that is not a call of the user's, so hooks stay silent: shape inference, or export."""


class Composition(BlockTrace):
    """Lets a plain `forward` run on free symbols, by making `Parameter.data()` give a free variable."""

    def external(self, key: Hashable, name: str, type: ArrayType | None, dtype: DType | None = None) -> Any:
        parameter = parameter_behind(key)
        if parameter is None:
            raise TraceError("Arrays cannot meet free symbols. Hold the array with params.get_constant().")
        return parameter._free_variable()


def device_of(call: Call) -> Context:
    """Where a call runs: beside its first array."""
    if state.trace is not None:
        return state.trace.ctx
    return getattr(next(arrays_in(call), None), "_ctx", None) or current_context()
