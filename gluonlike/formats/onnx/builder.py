"""What rules are written with: ONNX's nodes, constants, and sizes that are known only at run time."""

import contextlib
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from gluonlike.core.sizes import Quantity, is_symbolic, pinned
from gluonlike.core.types import FLOAT64, INT32, INT64, Array, ArrayType, DType, Shape, as_element
from gluonlike.formats.onnx import size_forms
from gluonlike.formats.onnx.graph import Graph, Node, Value
from gluonlike.formats.onnx.guards import ExportScope

BOOL = np.dtype(bool)

_MOST_SHARED = 64
"""Equal constants of up to so many elements are stored once."""
_ARITHMETIC = {"Add": "Add", "Sub": "Sub", "Mult": "Mul", "Div": "Div", "pow": "Pow"}
_COMPARISONS = {"Lt": "Less", "LtE": "LessOrEqual", "Gt": "Greater", "GtE": "GreaterOrEqual", "Eq": "Equal"}


def same_size(first: int, second: int) -> bool:
    """Whether two sizes are sure to be equal. Unlike `==`, this leaves no guard."""
    return first is second or (not is_symbolic((first, second)) and first == second)


def same_shape(first: Shape, second: Shape) -> bool:
    return len(first) == len(second) and all(map(same_size, first, second))


class Builder:
    def __init__(self, scope: ExportScope) -> None:
        self.scope = scope
        self.graph = self._current = Graph()
        self.name = ""
        """What new nodes are named after."""
        self._sizes: dict[int, Value] = {}
        self._constants: dict[Hashable, Value] = {}

    def nodes(self, op_type: str, count: int, *inputs: Any, **attributes: Any) -> list[Value]:
        """The untyped results of a node. An input may also be None, a NumPy array, or a list of sizes."""
        node = Node(self.name, op_type, list(map(self._as_value, inputs)), pinned(attributes), count)
        self._current.nodes.append(node)
        return [Value(node, position) for position in range(count)]

    def node(self, op_type: str, *inputs: Any, type: ArrayType | None = None, **attributes: Any) -> Value:
        """`nodes` for one result."""
        (result,) = self.nodes(op_type, 1, *inputs, **attributes)
        return result if type is None else result.typed(type)

    def constant(self, array: Array, name: str = "") -> Value:
        value = Value(Node(name or "constant", array=array), 0, ArrayType(array.shape, array.dtype))
        if name or array.size > _MOST_SHARED:
            return value
        return self._constants.setdefault((value.type, array.tobytes()), value)

    def scalar(self, number: float, dtype: DType) -> Value:
        """A number, which may be symbolic, as an array without axes."""
        if isinstance(number, Quantity):
            return self.cast(self.reshape(self._quantity(number), ()), dtype)
        with np.errstate(all="ignore"):
            return self.constant(np.array(as_element(number, dtype)))

    def sizes(self, sizes: Sequence[int]) -> Value:
        """Integers, which may be symbolic, as an int64 vector."""
        parts: list[Value] = []
        for varies, group in itertools.groupby(sizes, is_symbolic):
            run = list(group)
            parts += map(self._quantity, run) if varies else [self.constant(np.array(run, INT64))]
        if len(parts) > 1:
            return self.node("Concat", *parts, axis=0, type=ArrayType((len(sizes),), INT64))
        return parts[0] if parts else self.constant(np.empty(0, INT64))

    def measure(self, variable: Any, data: Value, axis: int) -> None:
        """Read a variable of the scope from the shape of `data`."""
        size = self.node("Shape", data, start=axis, end=axis + 1, type=ArrayType((1,), INT64))
        self._sizes.setdefault(variable.number, size)

    def subgraph(self, body: Callable[..., Sequence[Value]], types: Sequence[ArrayType]) -> Graph:
        """The graph of `body` on arguments of `types`. It may use values from outside."""
        with self._inside(Graph([Value(Node("argument"), 0, type) for type in types])) as graph:
            graph.outputs = [self.node("Identity", each, type=each.type) for each in body(*graph.inputs)]
        return graph

    def cast(self, data: Value, dtype: DType) -> Value:
        if data.type.dtype == dtype:
            return data
        if (source := data.source("Cast")) and source.type.dtype == BOOL:
            return self.cast(source, dtype)
        return self.node("Cast", data, to=dtype, type=ArrayType(data.shape, dtype))

    def widened(self, data: Value) -> Value:
        """Booleans and 8-bit integers as int32, because few of ONNX's operators take them."""
        return self.cast(data, INT32) if data.type.dtype.itemsize == 1 else data

    def reshape(self, data: Value, shape: Shape) -> Value:
        if (source := data.source("Reshape", "Flatten")) and source.is_typed:
            data = source
        if same_shape(data.shape, shape):
            return data
        type = data.type.with_shape(*shape)
        if len(shape) == 2 <= data.ndim and same_size(shape[0], data.shape[0]):
            return self.node("Flatten", data, type=type)
        if any(same_size(size, 0) for size in shape):
            return self.node("Reshape", data, shape, allowzero=1, type=type)
        # ONNX's codes spare the nodes that would compute sizes: 0 keeps one, and -1 is the rest.
        given = itertools.chain(data.shape, itertools.repeat(0))
        codes = [
            0 if is_symbolic(new) and new is old else new for new, old in zip(shape, given, strict=False)
        ]
        if sum(map(is_symbolic, shape)) == 1:
            codes = [-1 if is_symbolic(code) else code for code in codes]
        if is_symbolic(codes):
            return self.node("Reshape", data, shape, allowzero=1, type=type)
        return self.node("Reshape", data, codes, type=type)

    def transpose(self, data: Value, axes: Sequence[int]) -> Value:
        if source := data.source("Transpose"):
            data, axes = source, [data.node.attributes["perm"][axis] for axis in axes]
        if list(axes) == sorted(axes):
            return data
        type = data.type.with_shape(*(data.shape[axis] for axis in axes))
        return self.node("Transpose", data, perm=list(axes), type=type)

    def broadcast(self, data: Value, shape: Shape) -> Value:
        if same_shape(data.shape, shape):
            return data
        return self.node("Expand", data, shape, type=data.type.with_shape(*shape))

    def pad(self, data: Value, before: Sequence[int], after: Sequence[int], value: float = 0) -> Value:
        if all(same_size(width, 0) for width in (*before, *after)):
            return data
        shape = (sum(sizes) for sizes in zip(before, data.shape, after, strict=True))
        filler = self.scalar(value, data.type.dtype)
        return self.node("Pad", data, [*before, *after], filler, type=data.type.with_shape(*shape))

    def positions(self, *shape: int) -> Value:
        """0, 1, 2 and so on as int64, in this shape."""
        bounds = [self.scalar(bound, INT64) for bound in (0, math.prod(shape), 1)]
        return self.reshape(self.node("Range", *bounds, type=ArrayType((math.prod(shape),), INT64)), shape)

    @contextlib.contextmanager
    def _inside(self, graph: Graph) -> Iterator[Graph]:
        outer, self._current = self._current, graph
        try:
            yield graph
        finally:
            self._current = outer

    def _as_value(self, given: Any) -> Value | None:
        if isinstance(given, tuple | list):
            return self.sizes(given)
        return self.constant(given) if isinstance(given, np.ndarray) else given

    def _quantity(self, quantity: Any) -> Value:
        """As one int64 or float64 in a vector. It is computed in the outermost graph, for all to use."""
        with self._inside(self.graph):
            result: Value = size_forms.evaluate(quantity, self._sizes, self._arithmetic)
        return result

    def _arithmetic(self, function: str, *operands: Any) -> Value:
        """One of `size_forms.NUMPY_FUNCTIONS`."""
        values = [each if isinstance(each, Value) else self.constant(np.array([each])) for each in operands]
        is_real = function in ("Div", "pow") or any(value.type.is_float for value in values)
        type = ArrayType((1,), FLOAT64 if is_real else INT64)
        if function == "IfExp":
            return self.node("Where", values[0], *(self.cast(x, type.dtype) for x in values[1:]), type=type)
        values = [self.cast(value, type.dtype) for value in values]
        if function in _ARITHMETIC:
            return self.node(_ARITHMETIC[function], *values, type=type)
        if function in _COMPARISONS:
            return self.node(_COMPARISONS[function], *values, type=ArrayType((1,), BOOL))
        first, last = values[0], values[-1]
        match function:
            case "NotEq":
                return self.node("Not", self.node("Equal", *values), type=ArrayType((1,), BOOL))
            case "int" | "floor":
                return self.cast(self.node("Floor", first, type=type) if is_real else first, INT64)
            case "Mod":
                multiple = self.node("Mul", self._arithmetic("FloorDiv", *values), last)
                return self.node("Sub", first, multiple, type=type)
            case _ if is_real:
                return self.node("Floor", self.node("Div", *values), type=type)
        # Div rounds toward zero, so the remainder goes first.
        return self.node("Div", self.node("Sub", first, self.node("Mod", *values)), last, type=type)
