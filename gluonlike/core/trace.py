"""Building graphs by calling operators on symbols."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self

from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value
from gluonlike.core.naming import ARITHMETIC_HINTS, current_names, operator_annotations
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tensor import Storage, Tensor
from gluonlike.core.types import INT64, ArrayType, DType, Shape
from gluonlike.errors import DTypeError, TraceError

if TYPE_CHECKING:
    from gluonlike.core.op import Op

SEED = ArrayType((1,), INT64)


class Symbolic(Operand):
    """A value of a graph, standing where an array would."""

    _ctx = None

    def __init__(self, value: Value) -> None:
        self._value = value

    @property
    def type(self) -> ArrayType:  # type: ignore[override]
        node = self._value.node
        if node.types is None:
            raise TraceError(
                f"The shape of {node.name!r} is not known yet. If it depends on a parameter, give that its "
                "full shape or define infer_shape(); on a free symbol, call infer_shape()."
            )
        return node.types[self._value.position]

    @property
    def shape(self) -> Shape:
        if state.trace is not None:
            state.trace.read_shapes = True
        return self.type.shape

    @property
    def size(self) -> int:
        return ArrayType(self.shape).size

    def _as_class(self, kind: Any) -> Any:
        return kind(self._value)

    def _derive_from(self, source: Any, op: "Op") -> None:
        """Note that `op` made this symbol from `source`. Only those that users can write to care."""


class Trace:
    """While entered, operators add typed nodes here instead of computing."""

    def __init__(self, ctx: Context, symbol_class: type[Symbolic] = Symbolic) -> None:
        self.ctx = ctx
        self.symbol_class = symbol_class
        self.nodes: list[Node] = []
        self.read_shapes = False
        """Whether the traced code looked at a shape, so that the graph may hold only for these."""
        self.read_unknown_shape = False
        """Whether it looked at the incomplete shape of a parameter, so that it must run again."""
        self.why_eager: str | None = None
        """Why no graph can stand for the traced code, if that is so."""
        self.has_dynamic_shapes = False
        """Whether some of its sizes are only upper bounds, because they depend on values."""
        self.externals: dict[Hashable, Node] = {}
        """Variables for what the code reached without being passed it, such as parameters."""
        self.constants: dict[Node, Tensor] = {}
        """Variables for real arrays that the code used."""
        self.versions_read: dict[Storage, int] = {}
        """The real arrays whose values the code took into Python, with their versions at the time."""
        self.seeds: list[Node] = []
        self.updates: dict[Value, Value] = {}
        self._open_dtypes: dict[Node, DType | None] = {}

    def __enter__(self) -> Self:
        self._outer, state.trace = state.trace, self
        return self

    def __exit__(self, *exception: object) -> None:
        state.trace = self._outer

    def variable(self, name: str, type: ArrayType | None, dtype: DType | None = None) -> Any:
        """A new input. Without a type, it takes the shape that its first user asks for, and `dtype`."""
        node = Node(None, name=name, types=None if type is None else (type,))
        if type is None:
            self._open_dtypes[node] = dtype
        return self.symbol_class(Value(node))

    def external(self, key: Hashable, name: str, type: ArrayType | None, dtype: DType | None = None) -> Any:
        """The one variable that stands for `key`."""
        if key not in self.externals:
            self.externals[key] = self.variable(name, type, dtype)._value.node
        return self.symbol_class(Value(self.externals[key]))

    def value_of(self, operand: Operand) -> Value:
        if isinstance(operand, Symbolic):
            return operand._value
        if not isinstance(operand, Tensor):
            raise DTypeError(
                f"Expected an array, but got {type(operand).__name__}. Convert it with nd.array()."
            )
        # By reference, so that later writes to the array and gradients for it work as they do eagerly.
        value: Value = self.external(id(operand), f"constant{len(self.constants)}", operand.type)._value
        self.constants[value.node] = operand
        return value

    def seed(self, count: int = 1) -> Any:
        """The next `count` random keys."""
        symbol = self.variable(f"seed{len(self.seeds)}", SEED.with_shape(count))
        self.seeds.append(symbol._value.node)
        return symbol

    def assign(self, target: Any, value: Any) -> None:
        """Replace the contents of the input `target`."""
        self.updates[target._value] = value._value

    def apply(self, op: "Op", inputs: Sequence[Operand], name: str | None = None) -> Any:
        values = [self.value_of(operand) for operand in inputs]
        return self.results(self.add(op, values, self.name_for(op, name)))

    def name_for(self, op: "Op", name: str | None) -> str:
        return name or ""

    def add(self, op: "Op", values: Sequence[Value], name: str) -> Node:
        if self._open_dtypes:
            self._settle_parameters(op, values)
        self.has_dynamic_shapes |= op.has_dynamic_shape
        known = all(value.node.types is not None for value in values)
        node = Node(op, values, name, op.result_types([value.type for value in values]) if known else None)
        self.nodes.append(node)
        return node

    def results(self, node: Node) -> Any:
        return visible_results(node, self.symbol_class)

    def _settle_parameters(self, op: "Op", values: Sequence[Value]) -> None:
        if not any(value.node in self._open_dtypes for value in values) or values[0].node.types is None:
            return
        shapes = op.parameter_shapes(*(value.node.types and value.type for value in values))
        for name, value in zip(op.input_names(), values, strict=False):
            if name in shapes and value.node in self._open_dtypes:
                dtype = self._open_dtypes.pop(value.node)
                if dtype is None:
                    dtype = op.parameter_dtype(values[0].type)
                value.node.types = (ArrayType(shapes[name], dtype),)


def automatic_name(op: "Op", name: str | None) -> str:
    return current_names().get(name, ARITHMETIC_HINTS.get(op.name, op.name.lower()))


def visible_results(node: Node, symbol_class: type[Symbolic]) -> Any:
    assert node.op is not None
    symbols = [symbol_class(Value(node, index)) for index in range(len(node.op.output_names()))]
    return symbols[0] if len(symbols) == 1 else symbols


def compose(
    op: "Op", inputs: Sequence[Operand], symbol_class: type[Symbolic], name: str | None = None
) -> Any:
    """Apply `op` to free symbols, outside any trace. Types stay unknown."""
    op.check_input_count(len(inputs))
    values = []
    for operand in inputs:
        if not isinstance(operand, Symbolic):
            raise TraceError(f"{op.name} got both symbols and arrays. Use sym.var() for the arrays.")
        values.append(operand._value)
    node = Node(op, values, automatic_name(op, name), annotations=operator_annotations())
    return visible_results(node, symbol_class)
