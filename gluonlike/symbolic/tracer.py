"""Tracers: symbols that stand for arrays while a block is traced, views and in-place writes included.

A graph has no memory, so a write gives the symbol a new value. That equals the eager result unless
the write would be seen elsewhere, which `AliasGroup` tracks.
"""

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from gluonlike.array.functions import operator_function
from gluonlike.array.indexing import is_mask, parse_key
from gluonlike.array.methods import ArrayMethods
from gluonlike.array.mutation import check_same_shape
from gluonlike.array.ndarray import NDArray, as_numbers
from gluonlike.core.context import Context, array_namespace, current_context
from gluonlike.core.graph import Value
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.core.types import Array, DType
from gluonlike.errors import ArgumentError, TraceError
from gluonlike.ops.tensor.masking import check_mask
from gluonlike.ops.tensor.subscript import Subscript


class AliasGroup:
    """Alias tracking: the memory that a tracer and its views would share if they were arrays."""

    def __init__(self, is_foreign: bool) -> None:
        self.is_foreign = is_foreign
        """Whether it outlives the call, as inputs, parameters and constants do."""
        self.depends_on_shape = False
        """Whether other shapes might make other symbols views of it."""
        self.version = 0

    def write(self) -> int:
        """Note a write, and return the version that only the writer has seen."""
        if self.is_foreign:
            raise TraceError(
                "A graph cannot change its inputs, parameters or constants in place, nor views of them. "
                "Write `x = x + y` for `x += y`, or start with `x = x.copy()`."
            )
        if self.depends_on_shape and state.trace is not None:
            state.trace.read_shapes = True
        self.version += 1
        return self.version

    def check_seen(self, version: int) -> None:
        if version != self.version:
            raise TraceError(
                "This symbol shares memory with one that was changed in place, which a graph cannot follow. "
                "Write `x[key] = x[key] + y` for `x[key] += y`, take views after writing, or copy() them."
            )


_BRANCH = (
    "Choose between values with nd.where(condition, a, b), or between branches with nd.contrib.cond. "
    "In hybrid_forward these are F.where and F.contrib.cond."
)
_NUMBER = f"Keep it an array of one element, which broadcasts. {_BRANCH}"
_NUMPY = (
    "Compute with the operators of nd (in hybrid_forward, the operators of F), "
    "or return the array and convert it outside the block."
)
_GRADIENT = "Call autograd outside the block, or do not hybridize it."


def _untraceable(action: str, remedy: str) -> Any:
    def method(self: Any, *arguments: Any, **options: Any) -> NoReturn:
        raise TraceError(f"A symbol has no values, so a graph cannot {action}. {remedy}")

    method.__doc__ = f"Raise `TraceError`: a graph cannot {action}."
    return method


def _is_one_number(value: Any) -> bool:
    return bool((value.type if isinstance(value, Operand) else value).size == 1)


class TracedArray(Symbolic, ArrayMethods):
    """The tracer: the base of `Symbol` that behaves like an array while a block is traced."""

    def __init__(self, value: Value) -> None:
        self._values = [value]
        self._memory = AliasGroup(is_foreign=value.node.op is None)
        self._seen = 0

    @classmethod
    def from_values(cls, values: Sequence[Value]) -> Self:
        """The symbol whose outputs are these values of a graph."""
        if not values:
            raise ArgumentError("A symbol needs at least one output.")
        symbol = cls(values[0])
        symbol._values = list(values)
        return symbol

    @property
    def _outputs(self) -> list[Value]:
        self._memory.check_seen(self._seen)
        return self._values

    @property
    def _value(self) -> Value:  # type: ignore[override]
        if len(self._outputs) > 1:
            raise ArgumentError(
                f"Expected one output, but {self!r} has {len(self._values)}. Choose one with symbol[index]."
            )
        return self._values[0]

    @property
    def context(self) -> Context:
        return current_context() if state.trace is None else state.trace.ctx

    def __setitem__(self, key: Any, value: Any) -> None:
        value = value if isinstance(value, Operand) else as_numbers(value)
        if isinstance(key, Symbolic) and is_mask(key) and self._is_typed and _is_one_number(value):
            self._take(self._filled_where(key, value))
        else:
            self._take(self._assigned(*parse_key(key, self), value))

    __bool__ = _untraceable("branch on it with `if`, `while`, `and`, `or` or `not`", _BRANCH)
    __float__ = __int__ = __index__ = asscalar = item = _untraceable("turn it into a Python number", _NUMBER)
    __array__ = asnumpy = tolist = _untraceable("turn it into a NumPy array", _NUMPY)
    attach_grad = backward = _untraceable("differentiate it on the spot", _GRADIENT)
    grad = property(_untraceable("read its gradient", _GRADIENT))

    @property
    def _is_typed(self) -> bool:
        return self._value.node.types is not None

    def _as_class(self, kind: Any) -> Any:
        twin = object.__new__(kind)
        twin.__dict__ = self.__dict__  # A write to either is seen by both.
        return twin

    def _derive_from(self, source: ArrayMethods, op: Op) -> None:
        """Note that `op` made this symbol from `source`, eagerly perhaps as a view."""
        memory = source._memory if isinstance(source, TracedArray) else AliasGroup(is_foreign=True)
        if isinstance(op, Subscript) and source._is_typed and op.view_offset(source.type) is None:
            memory.depends_on_shape = self._memory.depends_on_shape = True
        else:
            self._memory, self._seen = memory, memory.version

    def _filled_where(self, mask: Any, value: Any) -> Any:
        """This array after `self[mask] = value`, whose shape does not depend on the mask's values."""
        check_mask(mask.shape, self.shape, 0)
        new_axes = (None,) * (self.type.ndim - mask.type.ndim)
        condition = mask.astype(self.type.dtype)[(..., *new_axes)].broadcast_like(self)
        return operator_function("where")(condition, self._assigned((), (), value), self)

    def _updated(self, result: Any) -> Any:
        return result if state.trace is None else super()._updated(result)

    def _take(self, value: Any) -> None:
        if self._is_typed and value._is_typed:
            check_same_shape(self.type.shape, value.type.shape)
            value = self._in_own_dtype(value)
        # A constant must be copied: a symbol that is a variable stands for that very array.
        value = value if isinstance(value, Symbolic) and value._value.node.op else value.copy()
        if not isinstance(value, Symbolic):
            raise TraceError("Cannot write an array into a free symbol. Use sym.var() for the array.")
        self._values, self._seen = [value._value], self._memory.write()

    def _copied_to(self, ctx: Context) -> Any:
        array_namespace(ctx)
        if state.trace is not None and not ctx.shares_memory(state.trace.ctx):
            raise TraceError(
                f"A graph runs on one device, so it cannot move an array from {state.trace.ctx} to {ctx}. "
                "Hybridize the blocks on either side of the move instead."
            )
        return self.copy()

    def _constant(self, values: Array, dtype: DType) -> Any:
        return NDArray._from_values(as_numbers(values), dtype, self.context)
