"""The expression IR of elementwise kernels, and which operators can be fused into one.

An operator's formula is traced by running it on `Term`s. Numbers become run-time constants, so formulas
that differ only in them share one kernel.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

from gluonlike.core.dispatch import as_list
from gluonlike.core.op import Op
from gluonlike.core.sizes import as_float, example_of
from gluonlike.core.types import FLOATS_UP_TO_32, ArrayType, DType
from gluonlike.ops.elementwise import Elementwise, RowWise
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.magnitudes import MeanOver, row_mean
from gluonlike.ops.primitives import Broadcast, Fill, SumOver
from gluonlike.ops.quantized.primitives import Decode

REDUCTIONS = ("row_sum", "row_max")
"""Functions that combine all columns of a row. `column()` gives each element's index in its row."""

FUNCTIONS = frozenset(
    """input constant column row_sum row_max where add subtract multiply divide negative square abs sqrt
    copysign sign maximum minimum at_least at_most exp expm1 log log1p sigmoid tanh isnan less less_equal
    greater greater_equal equal not_equal logical_and logical_or logical_not logical_xor
    floor ceil trunc log2 log10 power erf sin cos""".split()  # noqa: SIM905
)
"""What a code generator must be able to emit. A formula that uses anything else runs as the reference."""


class Instruction(NamedTuple):
    function: str
    operands: tuple[int, ...]
    """Positions of earlier instructions. For "input" and "constant", which of those this is."""

    @property
    def dependencies(self) -> tuple[int, ...]:
        return () if self.function in ("input", "constant") else self.operands


class Expression(NamedTuple):
    instructions: tuple[Instruction, ...]
    results: tuple[int, ...]

    def count(self, *functions: str) -> int:
        return sum(instruction.function in functions for instruction in self.instructions)

    def needed_for(self, targets: Iterable[int], known: Container[int]) -> list[int]:
        """The instructions that `targets` take, in order, leaving out those that are `known`."""
        needed, stack = set(), list(targets)
        while stack:
            position = stack.pop()
            if position not in known and position not in needed:
                needed.add(position)
                stack += self.instructions[position].dependencies
        return sorted(needed)

    def reduction_rounds(self) -> list[list[int]]:
        """The reductions, grouped by the pass over a row that can compute them."""
        depths: list[int] = []
        rounds: defaultdict[int, list[int]] = defaultdict(list)
        for position, instruction in enumerate(self.instructions):
            depths.append(max((depths[earlier] for earlier in instruction.dependencies), default=0))
            if instruction.function in REDUCTIONS:
                rounds[depths[-1]].append(position)
                depths[-1] += 1
        return [rounds[depth] for depth in sorted(rounds)]


class Formula(NamedTuple):
    expression: Expression
    constants: tuple[float, ...]

    def accumulating(self, count: int) -> "Formula":
        """With `count` more inputs, each added to one of the last `count` results."""
        instructions, results = list(self.expression.instructions), list(self.expression.results)
        for index in range(-count, 0):
            instructions.append(Instruction("input", (self.expression.count("input") + count + index,)))
            instructions.append(Instruction("add", (len(instructions) - 1, results[index])))
            results[index] = len(instructions) - 1
        return Formula(Expression(tuple(instructions), tuple(results)), self.constants)


def _method(function: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: "Term", *others: Any) -> "Term":
        return self.recorder.apply(function, *((*others, self) if reflected else (self, *others)))

    return method


class Term:
    """A tracer for one array element. Arithmetic on it records instructions."""

    def __init__(self, recorder: "Recorder", position: int) -> None:
        self.recorder, self.position = recorder, position

    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", reflected=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", reflected=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", reflected=True)
    __pow__, __rpow__ = _method("power"), _method("power", reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_method, ["less", "less_equal", "greater", "greater_equal"])
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    __and__, __or__, __xor__ = map(_method, ["logical_and", "logical_or", "logical_xor"])
    __neg__, __abs__, __invert__ = map(_method, ["negative", "abs", "logical_not"])

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot branch on a value. Use m.where.")


class Recorder:
    """The math namespace `m` for terms. It records a function of any name."""

    def __init__(self) -> None:
        self._values: dict[int, float] = {}
        self._instructions: dict[Instruction, int] = {}
        self._inputs = 0

    def input(self) -> Term:
        self._inputs += 1
        return self._record(Instruction("input", (self._inputs - 1,)))

    def constant(self, value: float) -> Term:
        term = self._record(Instruction("constant", (len(self._values),)))
        self._values[term.position] = as_float(value)
        return term

    def apply(self, function: str, *operands: Any) -> Term:
        return self._record(Instruction(function, tuple(self._position(operand) for operand in operands)))

    def maximum(self, x: Any, y: Any) -> Term:
        return self.apply("at_least" if self._is_number(y) else "maximum", x, y)

    def minimum(self, x: Any, y: Any) -> Term:
        return self.apply("at_most" if self._is_number(y) else "minimum", x, y)

    def _is_number(self, operand: Any) -> bool:
        """Whether this is a constant other than NaN. Bounding by one takes a single instruction."""
        value = self._values.get(operand.position, math.nan) if isinstance(operand, Term) else operand
        return not math.isnan(example_of(value))

    def __getattr__(self, function: str) -> Callable[..., Term]:
        return functools.partial(self.apply, function)

    def finish(self, results: Sequence[Any]) -> Formula:
        positions = tuple(map(self._position, results))
        return Formula(Expression(tuple(self._instructions), positions), tuple(self._values.values()))

    def _position(self, operand: Any) -> int:
        return (operand if isinstance(operand, Term) else self.constant(operand)).position

    def _record(self, instruction: Instruction) -> Term:
        return Term(self, self._instructions.setdefault(instruction, len(self._instructions)))


def record(function: Callable[..., Any], inputs: int) -> Formula:
    """What `function(m, *elements)` computes: one result, or a sequence of them."""
    m = Recorder()
    return m.finish(as_list(function(m, *(m.input() for _ in range(inputs)))))


@functools.lru_cache(maxsize=1024)
def functions_in(op: Elementwise | RowWise, inputs: int) -> frozenset[str]:
    return frozenset(function for function, _ in record(op.formula, inputs).expression.instructions)


LONGEST_SUMMED_ROW = 1 << 16
"""Longer sums are split, for accuracy and for threads, and so do not fuse."""


def formula_for(
    op: Op, types: Sequence[ArrayType], dtypes: Container[DType] = FLOATS_UP_TO_32
) -> Callable[..., Any] | None:
    """`formula(m, *inputs)`, if a kernel can be generated from it for inputs of these types."""
    if isinstance(op, Decode):
        types = op.result_types(types)
    if any(type.dtype not in dtypes or not type.size or not type.ndim for type in types):
        return None
    if isinstance(op, Elementwise | RowWise):
        return op.formula if functions_in(op, len(types)) <= FUNCTIONS else None
    if isinstance(op, Cast):  # Only the CPU's loops round a value that stays in a register.
        return (lambda m, x: x) if dtypes is FLOATS_UP_TO_32 and op.dtype in dtypes else None
    if isinstance(op, Broadcast):
        return (lambda m, x: x) if all(op.shape) else None
    if isinstance(op, Fill):
        return (lambda m: m.constant(op.value)) if op.dtype in dtypes and op.shape and all(op.shape) else None
    if (
        isinstance(op, SumOver | MeanOver)
        and op.axes == (types[0].ndim - 1,)
        and types[0].shape[-1] <= LONGEST_SUMMED_ROW
    ):
        count = types[0].shape[-1]
        return lambda m, x: m.row_sum(x) if isinstance(op, SumOver) else row_mean(m, x, count)
    return None


def sums_columns(op: Op | None, types: Sequence[ArrayType]) -> bool:
    """Whether this is a sum over all axes but the last, which a loop can keep as it goes."""
    if not isinstance(op, SumOver) or not types[0].size:
        return False
    return types[0].ndim - 1 not in op.axes and op.infer(types[0]).size == types[0].shape[-1] < types[0].size


def needs_whole_rows(op: Op | None) -> bool:
    """Whether a fusible operator loops over the rows of its first input, rather than over its result."""
    return isinstance(op, RowWise | SumOver | MeanOver)
