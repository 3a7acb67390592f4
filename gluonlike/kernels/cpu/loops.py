"""The fused loop: one vector kernel for elementwise work, with or without reductions along each row."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gluonlike.core.sizes import least, most
from gluonlike.core.types import FLOAT32, Shape
from gluonlike.kernels.cpu.llvm import halves, vector_math
from gluonlike.kernels.cpu.llvm.builder import Builder, Variable
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.program import PARALLEL_FROM
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.expression import REDUCTIONS, Expression, Formula
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View, merge_axes

_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "at_least": lambda x, bound: (bound > x).select(bound, x),
    "at_most": lambda x, bound: (bound < x).select(bound, x),
    "isnan": lambda x: x != x,
    "square": lambda x: x * x,
    "abs": lambda x: x.call("fabs"),
    "sqrt": lambda x: x.call("sqrt"),
    "copysign": lambda x, y: x.call("copysign", y),
    "as_float16": lambda x: x.wrap(halves.rounded(x.code, "float16", x.ir)),
    "as_bfloat16": lambda x: x.wrap(halves.rounded(x.code, "bfloat16", x.ir)),
    **{name: getattr(vector_math, name) for name in vector_math.__all__},
}
_OF_CONDITIONS: dict[str, Callable[..., Any]] = {
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_not": operator.invert,
    "logical_xor": lambda x, y: (x | y) & ~(x & y),
}

_CYCLES = {"divide": 4, "sqrt": 5, "exp": 8, "sigmoid": 12, "tanh": 14, "log": 14, "log1p": 18, "expm1": 16}
_CYCLES |= {"erf": 20, "sin": 24, "cos": 24, "log2": 30, "log10": 30, "power": 50}


def cycles_per_element(expression: Expression) -> float:
    """A rough cost, to decide how to share out the work."""
    return (2 + sum(_CYCLES.get(instruction.function, 0.75) for instruction in expression.instructions)) / 12


def evaluate(
    k: Builder,
    expression: Expression,
    targets: Sequence[int],
    known: dict[int, Any],
    read: Callable[[str, tuple[int, ...]], Vector],
) -> list[Vector]:
    """Emit the instructions at `targets`, and what they need that is not `known`. `read` supplies leaves."""
    for position in expression.needed_for(targets, known):
        function, operands = expression.instructions[position]
        if function in ("input", "constant", "column"):
            known[position] = read(function, operands)
            continue
        values = [known[operand] for operand in operands]
        if function == "where":
            known[position] = _as_condition(values[0]).select(*(_as_number(k, value) for value in values[1:]))
        elif function in _OF_CONDITIONS:
            known[position] = _OF_CONDITIONS[function](*map(_as_condition, values))
        else:
            known[position] = _OF_NUMBERS[function](*(_as_number(k, value) for value in values))
    return [_as_number(k, known[target]) for target in targets]


def _as_condition(value: Vector | Bool) -> Bool:
    return value if isinstance(value, Bool) else value != 0


def _as_number(k: Builder, value: Vector | Bool) -> Vector:
    return value.select(k.vector(1), 0) if isinstance(value, Bool) else value


_COMBINERS: dict[str, tuple[float, Callable[[Vector, Vector], Vector]]] = {
    "row_sum": (0.0, operator.add),
    "row_max": (-math.inf, vector_math.maximum),
}
_TASKS_PER_THREAD, _MOST_TASKS_PER_THREAD = 4, 16
_LONG_TASK = 8 * PARALLEL_FROM
"""A thread that finishes early waits for half a task, so longer ones are cut."""
_CHAINS, _SHORT_TERMS = 4, 8
_LONG_CHAINS = frozenset(["exp", "expm1", "sigmoid", "tanh", "log", "log1p", "erf"])
_CHAINS_BY_REGISTERS = {16: 2, 32: 8}
_PREFETCHED_ELEMENTS = 768
"""The hardware's own prefetcher does not look far enough ahead to keep several streams flowing."""


def is_long(expression: Expression) -> bool:
    return cycles_per_element(expression) > 2


def _worth_stashing(expression: Expression) -> int | None:
    """An exponential that a row sums, and that its results take again."""
    instructions = expression.instructions
    reductions = {position for position, each in enumerate(instructions) if each.function in REDUCTIONS}
    needed = expression.needed_for(expression.results, reductions)
    terms = (instructions[position].operands[0] for position in sorted(reductions))
    return next((term for term in terms if instructions[term].function == "exp" and term in needed), None)


def tasks_for(work: float, per_thread: int) -> int:
    """How many tasks this much work is worth."""
    tasks: int = most(1, least(thread_count() * per_thread, math.floor(2 * work / PARALLEL_FROM)))
    return tasks


def elements_of(arrays: Iterable[View]) -> tuple[str, ...]:
    """The option from which a kernel types its pointers to these."""
    return tuple([array.address.dtype.type.__name__ for array in arrays])  # `dtype.name` takes microseconds.


class Row:
    """Emits an expression for one row. An operand that is not `spread` has a single value per row."""

    def __init__(
        self,
        k: Builder,
        expression: Expression,
        constants: Sequence[Vector],
        operands: Sequence[Pointer],
        spread: Sequence[bool],
        spare: Pointer | None = None,
        upcoming: Sequence[Pointer] = (),
        ahead: Sequence[Pointer] = (),
    ) -> None:
        """`spare` is a row that may hold a costly value between two passes, such as softmax's exponential.

        The `upcoming` rows are prefetched during the second pass, which finds its own in the cache, and
        those `ahead` during the last.
        """
        self._upcoming, self._ahead = upcoming, ahead
        self._spare, self._stashed = spare, None if spare is None else _worth_stashing(expression)
        self.k, self.expression, self.constants = k, expression, constants
        self.operands, self.spread = operands, spread
        self.known: dict[int, Any] = {}

    def emit(self, start: Int | int, stop: Int) -> None:
        """One pass over the columns per round of reductions, and a last one that stores."""
        start = self.k.integer(start)
        first, rounds = self.expression.count("input"), self.expression.reduction_rounds()
        is_only_pass = len(rounds) == 1 and not any(self.spread[first:])
        for number, positions in enumerate(rounds):
            fetched = self._upcoming if number == 1 else self._ahead if is_only_pass else ()
            self._reduce(positions, start, stop, fetched)
        outputs = list(zip(self.expression.results, self.operands[first:], self.spread[first:], strict=True))
        wide = [(result, pointer) for result, pointer, spread in outputs if spread]
        narrow = [(result, pointer) for result, pointer, spread in outputs if not spread]
        self._hoist(self.expression.results)
        singles = self._evaluate([result for result, _ in narrow], start, self.k.lane_numbers() < 1)
        targets = [result for result, _ in wide]
        stashed = [] if self._stashed is None else [self._stashed]

        def store(column: Int, mask: Bool | None) -> None:
            for row in self._ahead:
                (row + column).prefetch(elements=self.k.lanes)
            known = self._known()
            if self._spare is not None:
                known |= {position: self.k.load(self._spare + column, mask) for position in stashed}
            values = evaluate(self.k, self.expression, targets, known, self._reader(column, mask))
            for (_, pointer), value in zip(wide, values, strict=True):
                self.k.store(pointer + column, value, mask)

        if wide:
            chains = self._chains(self.expression.needed_for(targets, [*self.known, *stashed]))
            if chains > 1:
                with self.k.interleaving(chains):
                    begin, start = start, stop - (stop - start) % self.k.lanes
                    for column in self.k.range(begin, start, self.k.lanes):
                        store(column, None)
            for column, mask in self._spans(start, stop):
                store(column, mask)
        for (_, pointer), value in zip(narrow, singles, strict=True):
            pointer.store_float(value)

    def emit_whole(self, loaded: Sequence[Mapping[int, Vector]], masks: Sequence[Bool | None]) -> None:
        """Straight code for a vector under each mask, given those inputs of each that are already `loaded`.

        There are no reductions, and every output is spread.
        """
        outputs = self.operands[self.expression.count("input") :]
        for vector, (inputs, mask) in enumerate(zip(loaded, masks, strict=True)):
            column = self.k.integer(vector * self.k.lanes)
            values = self._evaluate(self.expression.results, column, mask, inputs)
            for pointer, value in zip(outputs, values, strict=True):
                self.k.store(pointer + column, value, mask)

    def _reduce(self, positions: Sequence[int], start: Int, stop: Int, upcoming: Sequence[Pointer]) -> None:
        reductions = [self.expression.instructions[position] for position in positions]
        combiners = [_COMBINERS[function] for function, _ in reductions]
        terms = [operand for _, (operand,) in reductions]
        self._hoist(terms)

        def add(totals: Sequence[Any], column: Int, mask: Bool | None) -> None:
            for row in upcoming:
                (row + column).prefetch(level=2, elements=self.k.lanes)
            values = self._evaluate(terms, column, mask)
            if self._spare is not None and self._stashed in terms:
                self.k.store(self._spare + column, values[terms.index(self._stashed)], mask)
            for total, value, (identity, combine) in zip(totals, values, combiners, strict=True):
                total.value = combine(value if mask is None else mask.select(value, identity), total.value)

        def cleared() -> list[Variable[Vector]]:
            return [self.k.variable(self.k.vector(identity)) for identity, _ in combiners]

        needed, totals = self.expression.needed_for(terms, self.known), cleared()
        # Where little is computed for a term, one total would wait for itself at every step.
        chains = max(self._chains(needed), _CHAINS // len(terms) * (len(needed) <= _SHORT_TERMS))
        if chains > 1:
            with self.k.interleaving(chains):
                first, start, parts = start, stop - (stop - start) % self.k.lanes, cleared()
                for column in self.k.range(first, start, self.k.lanes):
                    add(parts, column, None)
            for total, part, (_, combine) in zip(totals, parts, combiners, strict=True):
                total.value = functools.reduce(combine, part.value.split(self.k.lanes))
        for column, mask in self._spans(start, stop):
            add(totals, column, mask)
        for position, total, (_, combine) in zip(positions, totals, combiners, strict=True):
            self.known[position] = total.value.fold(combine)

    def _chains(self, positions: Iterable[int]) -> int:
        """How many registers to take at a time. A polynomial's steps wait for each other."""
        slow = sum(self.expression.instructions[position].function in _LONG_CHAINS for position in positions)
        return max(1, min(_CHAINS, _CHAINS_BY_REGISTERS[self.k.target.registers] // slow)) if slow else 1

    def _known(self) -> dict[int, Any]:
        return {position: value.repeated(self.k.lanes) for position, value in self.known.items()}

    def _hoist(self, targets: Sequence[int]) -> None:
        """Compute ahead of a loop what is the same in every column, such as the root of a variance."""
        varying: set[int] = set()
        for position in self.expression.needed_for(targets, self.known):
            function, operands = instruction = self.expression.instructions[position]
            is_spread = function == "column" or (function == "input" and self.spread[operands[0]])
            if is_spread or varying.intersection(instruction.dependencies):
                varying.add(position)
            else:
                evaluate(self.k, self.expression, [position], self.known, self._reader(self.k.integer(0)))

    def _spans(self, start: Int | int, stop: Int) -> Any:
        # A long body hides the cost of masking every vector, and is worth compiling only once.
        return (self.k.short_spans if is_long(self.expression) else self.k.spans)(start, stop)

    def _evaluate(
        self,
        targets: Sequence[int],
        column: Int,
        mask: Bool | None,
        loaded: Mapping[int, Vector] | None = None,
    ) -> list[Vector]:
        return evaluate(self.k, self.expression, targets, self._known(), self._reader(column, mask, loaded))

    def _reader(
        self, column: Int, mask: Bool | None = None, loaded: Mapping[int, Vector] | None = None
    ) -> Callable[[str, tuple[int, ...]], Vector]:
        def read(leaf: str, which: tuple[int, ...]) -> Vector:
            if leaf == "column":
                return (self.k.lane_numbers() + column.to_bits(self.k.lanes)).to_float()
            if leaf == "constant":
                return self.constants[which[0]].repeated(self.k.lanes)
            if loaded and which[0] in loaded:
                return loaded[which[0]]
            pointer = self.operands[which[0]]
            return self.k.load(pointer + column, mask) if self.spread[which[0]] else self.k.broadcast(pointer)

        return read


@kernel
def map_rows(
    k: Builder,
    rows: Int,
    columns: Int,
    rows_per_task: Int,
    columns_per_task: Int,
    rest: Arguments,
    *,
    expression: Expression,
    spread: tuple[bool, ...],
    elements: tuple[str, ...],
    row_axes: int,
    has_spare: bool,
) -> None:
    """With `has_spare`, the last output may be written early."""
    inner_sizes = [rest.integer() for _ in range(row_axes - 1)]
    operands = [(rest.pointer().of(each), [rest.integer() for _ in range(row_axes)]) for each in elements]
    constants = [rest.vector() for _ in range(expression.count("constant"))]
    pieces = (columns + columns_per_task - 1) // columns_per_task
    first_row, first_column = k.task // pieces * rows_per_task, k.task % pieces * columns_per_task
    rows_ahead = k.integer(_PREFETCHED_ELEMENTS) // columns
    distances = [
        ((rows_ahead > 0) | ((rows > 1) & (stride == 0))).select(rows_ahead * stride, _PREFETCHED_ELEMENTS)
        for _, (*_, stride) in operands
    ]
    for row in k.range(first_row, (first_row + rows_per_task).at_most(rows)):
        indices = [row]
        for size in reversed(inner_sizes):
            indices[:1] = indices[0] // size, indices[0] % size
        pointers = [pointer + sum(map(operator.mul, indices, strides)) for pointer, strides in operands]
        following = [pointer + strides[-1] for pointer, (_, strides) in zip(pointers, operands, strict=True)]
        upcoming = list(itertools.compress(following[: expression.count("input")], spread))
        ahead = list(itertools.compress(map(operator.add, pointers, distances), spread))
        spare = pointers[-1] if has_spare else None
        Row(k, expression, constants, pointers, spread, spare, upcoming, ahead).emit(
            first_column, (first_column + columns_per_task).at_most(columns)
        )


def launch_rows(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    inputs: Sequence[View],
    outputs: Sequence[View],
    rows_per_task: int | None = None,
) -> None:
    """Evaluate `formula` over `domain`, to which every operand broadcasts. An output may be an input.

    A caller that sets `rows_per_task` can rely on those rows being visited in order, by one thread.
    """
    expression, constants = formula
    whole_rows = expression.count("column", *REDUCTIONS) > 0
    (*row_shape, columns), strides = merge_axes(
        domain, [*inputs, *outputs], whole_rows or rows_per_task is not None
    )
    rows = math.prod(row_shape)
    work = rows * (columns * cycles_per_element(expression) + 10)
    wanted = tasks_for(
        work, most(_TASKS_PER_THREAD, least(_MOST_TASKS_PER_THREAD, math.floor(work / _LONG_TASK)))
    )
    # A symbolic domain may be empty, and then has no tasks.
    rows_per_task = most(1, ceil_div(rows, wanted) if rows_per_task is None else rows_per_task)
    pieces = 1 if whole_rows else most(1, wanted // most(1, ceil_div(rows, rows_per_task)))
    columns_per_task = most(1, ceil_div(columns, pieces * 256)) * 256
    arguments: list[Argument] = [rows, columns, rows_per_task, columns_per_task, *row_shape[1:]]
    for operand, (*row_strides, _) in zip([*inputs, *outputs], strides, strict=True):
        arguments += operand.address, *row_strides
    spread = tuple(operand[-1] == 1 or (type(columns) is int and columns == 1) for operand in strides)
    variant = map_rows.variant(
        expression=expression,
        spread=spread,
        elements=elements_of([*inputs, *outputs]),
        row_axes=len(row_shape),
        has_spare=whole_rows and spread[-1] and _is_spare(outputs[-1], inputs),
    )
    tasks = ceil_div(rows, rows_per_task) * ceil_div(columns, columns_per_task)
    program.launch(variant, *arguments, *constants, tasks=tasks, work=work)


def _is_spare(output: View, inputs: Sequence[View]) -> bool:
    is_read = any(array.address.buffer is output.address.buffer for array in inputs)
    return output.address.dtype == FLOAT32 and not is_read
