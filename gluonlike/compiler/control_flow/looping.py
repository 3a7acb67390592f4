"""Running a pure graph a number of times that is known only at run time."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gluonlike.compiler.control_flow import pure
from gluonlike.compiler.control_flow.checks import stacked_type
from gluonlike.core.context import Context
from gluonlike.core.devices import to_host
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph, Value
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.ops.primitives import filled
from gluonlike.support.locks import cached_property


class Scan(Op, name="_scan", in_mxnet=False):
    """`count` steps, each from rows, a carry and fixed values to output rows and the next carry.

    It takes `sliced` sequences, `carried` values and the fixed ones. Its results are the outputs, in
    `length` rows of which the unused are zeros, and the last carry. Its gradient is two more scans: one
    computes each step's carry again, and one runs the other way.
    """

    inputs = saves = ("count", "*data")
    step: Graph
    sliced: int
    carried: int
    length: int
    reverse: bool
    ctx: Context

    @property
    def stacked(self) -> int:
        """How many results are outputs."""
        return len(self.step.outputs) - self.carried

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * len(self.step.outputs)

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        rows, carry = _divide([value.type for value in self.step.outputs], self.stacked)
        return [*(stacked_type(row, self.length) for row in rows), *carry]

    def forward(self, xp: Any, count: Array, *arrays: Array) -> list[Array]:
        sequences, rest = _divide(arrays, self.sliced)
        carry, fixed = _divide([Tensor(array, self.ctx) for array in rest], self.carried)
        outputs, times = self.blank_outputs(xp), range(int(to_host(count)[0]))
        for time in reversed(times) if self.reverse else times:
            rows = [Tensor(sequence[time], self.ctx) for sequence in sequences]
            carry = self.take_step([*rows, *carry, *fixed], outputs, time)
        return [*outputs, *(tensor._array for tensor in carry)]

    def blank_outputs(self, xp: Any) -> list[Array]:
        return [xp.zeros(*type) for type in self.infer()[: self.stacked]]

    def take_step(self, arguments: Sequence[Tensor], outputs: Sequence[Array], time: int) -> list[Tensor]:
        """Fill in a row of `outputs`, and return the next carry."""
        rows, carry = _divide(self._run(arguments), self.stacked)
        for output, row in zip(outputs, rows, strict=True):
            output[time] = row._array
        return carry

    def backward(self, grad: Any, out: Any, count: Operand, *operands: Operand) -> Gradients:
        grads = as_list(grad)
        gradient = _gradient_of(self, pure.heads_of(grads))
        if not gradient.reached:
            return None
        sequences, carry, fixed = _divide(operands, self.sliced, self.carried)
        history = as_list(gradient.history(count, *operands))[: self.carried]
        given = [
            filled(carry[head - self.stacked], 0) if grads[head] is None else grads[head]
            for head in gradient.heads
        ]
        totals = [filled(operands[p], 0) for p in gradient.reached if p >= self.sliced + self.carried]
        results = as_list(gradient.scan(count, *sequences, *history, *given, *totals, *fixed))
        found = dict(zip(gradient.reached, results, strict=True))
        return [None, *map(found.get, range(len(operands)))]

    @cached_property
    def _run(self) -> Callable[[Sequence[Tensor]], list[Tensor]]:
        return pure.runner(self.step, self.ctx)

    def __repr__(self) -> str:
        return f"scan[{len(self.step.nodes)} operators]"


class Repeat(Op, name="_repeat_while", in_mxnet=False):
    """The results of `scan`, which has no sequences, and the count of its steps, which `test` decides.

    `test` takes what a step does. It gives a flag, and the carry to end with if that is zero.
    """

    inputs = ("*data",)
    saves = ("*data", "out")
    test: Graph
    scan: Scan

    def output_names(self) -> tuple[str, ...]:
        return (*self.scan.output_names(), "count")

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return [*self.scan.infer(), ArrayType((1,), INT64)]

    def forward(self, xp: Any, *arrays: Array) -> list[Array]:
        scan = self.scan
        carry, fixed = _divide([Tensor(array, scan.ctx) for array in arrays], scan.carried)
        outputs, count = scan.blank_outputs(xp), 0
        while count < scan.length:
            flag, *last_carry = self._run_test([*carry, *fixed])
            if not to_host(flag._array).item():
                carry = last_carry
                break
            carry = scan.take_step([*carry, *fixed], outputs, count)
            count += 1
        return [*outputs, *(tensor._array for tensor in carry), xp.full(1, count)]

    def backward(self, grads: Sequence[Any], outputs: Sequence[Operand], *operands: Operand) -> Gradients:
        results = self.scan.backward(grads[:-1], None, outputs[-1], *operands)
        return results and results[1:]

    @cached_property
    def _run_test(self) -> Callable[[Sequence[Tensor]], list[Tensor]]:
        return pure.runner(self.test, self.scan.ctx)

    def __repr__(self) -> str:
        return f"repeat[{len(self.scan.step.nodes)} operators]"


class _Gradient(NamedTuple):
    history: Scan
    """Its outputs are the carry before each step."""
    scan: Scan
    """Slices the sequences, the history and the outputs' gradients. Carries the gradients of the carry,
    and running totals for the fixed values. Its results are the gradients of `reached`."""
    heads: list[int]
    """The results whose gradients it takes."""
    reached: list[int]


@functools.lru_cache(maxsize=pure.CACHE_SIZE)
def _gradient_of(scan: Scan, given: tuple[int, ...]) -> _Gradient:
    step, sliced, carried, ctx = scan.step, scan.sliced, scan.carried, scan.ctx
    heads, reached = _follow_carry(scan, given)
    types = pure.input_types(step)
    head_rows = sum(head < scan.stacked for head in heads)
    summed = [position for position in reached if position >= sliced + carried]

    def step_back(*operands: Any) -> list[Any]:
        varying, grads, totals, fixed = _divide(operands, sliced + carried, len(heads), len(summed))
        results = pure.pull_back(step, [*varying, *fixed], dict(zip(heads, grads, strict=True)), reached)
        passed_on, terms = _divide(results, len(reached) - len(summed))
        return [*passed_on, *(total + term for total, term in zip(totals, terms, strict=True))]

    signature = [
        *types[: sliced + carried],
        *(step.outputs[head].type for head in heads),
        *(types[position] for position in summed),
        *types[sliced + carried :],
    ]
    backward = Scan(
        pure.build(step_back, signature, ctx),
        sliced + carried + head_rows,
        len(heads) - head_rows + len(summed),
        scan.length,
        not scan.reverse,
        ctx,
    )
    before = map(Value, step.inputs[sliced : sliced + carried])
    remember = Graph(step.inputs, [*before, *step.outputs[scan.stacked :]])
    return _Gradient(
        Scan(remember, sliced, carried, scan.length, scan.reverse, ctx), backward, heads, reached
    )


def _follow_carry(scan: Scan, given: Sequence[int]) -> tuple[list[int], list[int]]:
    """The results and arguments of a step that get a gradient, which the carry passes to the step before."""
    twins = {scan.stacked + index: scan.sliced + index for index in range(scan.carried)}
    heads = set(given)
    while True:
        reached = set(pure.reached_inputs(scan.step, sorted(heads), scan.ctx))
        more = {result for result, argument in twins.items() if argument in reached} - heads
        if not more:
            return sorted(heads), sorted(reached | {twins[head] for head in heads if head in twins})
        heads |= more


def _divide(items: Sequence[Any], *lengths: int) -> list[list[Any]]:
    """Runs of these lengths, and the rest."""
    bounds = [*itertools.accumulate(lengths, initial=0), len(items)]
    return [list(items[start:end]) for start, end in itertools.pairwise(bounds)]
