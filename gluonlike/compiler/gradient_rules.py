"""An eager operator's gradient rule as a plan, whose steps fuse and which writes into a leaf's `grad`."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.compiler.plan import Plan
from gluonlike.compiler.plan_cache import PlanCache
from gluonlike.core import profiling
from gluonlike.core.context import Context, cpu
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.memory import allocate
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tape import OperatorEntry, Saved
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Trace
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.ops.pullback import GradientSum, pullback

_COMPILED_FROM = 1 << 17
"""In elements."""
_UNREAD = np.empty(0)


class _Rule(Op):
    """From the gradient, the result and the inputs of `op`, the gradients of the inputs at `positions`."""

    name = "gradient"
    inputs = ("*data",)
    op: Op
    positions: tuple[int, ...]

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * len(self.positions)

    def expand(self, grad: Operand, out: Operand, *inputs: Operand) -> Any:
        grads = pullback(self.op, [grad], [out], inputs, [p in self.positions for p in range(len(inputs))])
        sums = [GradientSum(inputs[position].type.shape) for position in self.positions]
        for total, position in zip(sums, self.positions, strict=True):
            total.add(grads[position])
        return [total.total() for total in sums]


def is_worth_compiling(entry: OperatorEntry, grad: Tensor) -> bool:
    if not entry.op.compiles_gradient or len(entry.outputs) > 1 or state.recording:
        return False
    types = [grad.type, *(kept.tensor.type if isinstance(kept, Saved) else kept for kept in entry.inputs)]
    if max([type.size for type in types]) < _COMPILED_FROM or grad.type.dtype != FLOAT32:
        return False
    # A number, such as a weight of a loss, may change at every step.
    is_constant = not any(isinstance(value, float) for value in entry.op.attributes.values())
    return is_constant and grad._ctx.is_host and state.use_kernels


def compiled_pullback(
    entry: OperatorEntry, grad: Tensor, wanted: Sequence[bool], destinations: Sequence[Tensor | None]
) -> list[Any]:
    """As `Entry.pullback`. A gradient that takes one step, and has no destination, is left to the rule."""
    op, ctx = entry.op, grad._ctx
    out, *inputs = restored = [*entry.restored_outputs(False), *entry.restored_inputs(False)]
    operands = [
        grad,
        *(_as_tensor(*each, ctx) for each in zip([*entry.outputs, *entry.inputs], restored, strict=True)),
    ]
    steps = _steps(op, tuple([each.type for each in (grad, *restored)]), tuple(wanted))
    positions = tuple([p for p, count in steps.items() if count > 1 or destinations[p] is not None])
    is_intact = all(each is not None for each in operands)
    plan = _plan_for(op, positions, operands) if positions and is_intact else None
    others = [
        needed and (plan is None or position not in positions) for position, needed in enumerate(wanted)
    ]
    results: list[Any] = pullback(op, [grad], [out], inputs, others) if any(others) else [None] * len(wanted)
    if plan is not None:
        for position, type in zip(positions, plan.output_types, strict=True):
            own = destinations[position]
            results[position] = grad._plain_class(allocate(type), ctx, type) if own is None else own
        try:
            plan.run(
                operands, [each._array for each in operands], into=[results[p]._array for p in positions]
            )
        finally:
            for position in positions:
                results[position]._storage.mark_written()
    return results


def _as_tensor(kept: Saved | ArrayType, restored: Operand, ctx: Context) -> Any:
    """What was not saved has only a type. None for what was overwritten, which the rule will report."""
    if isinstance(kept, Saved):
        return restored if isinstance(restored, Tensor) else None
    return Tensor(_UNREAD, ctx, kept)


def _plan_for(op: Op, positions: tuple[int, ...], operands: Sequence[Tensor]) -> Plan | None:
    def compile(types: Sequence[ArrayType]) -> Plan:
        variables = [Node(None, name=f"input{position}") for position in range(len(types))]
        node = Node(_Rule(op, positions), list(map(Value, variables)), op.name)
        return Plan(Graph(variables, node.outputs), types, (), 0, ctx, timed_as)

    ctx, timed_as, plans = operands[0]._ctx, op.name if profiling.listener else None, _plans_of(op, positions)
    key = tuple([each.type for each in operands]), (state.precision, state.skipped_passes, ctx, timed_as)
    return plans.fixed.get(key) or plans.evaluated.get(key) or plans.add(*key, compile, generalizes=True)


@functools.lru_cache(256)
def _plans_of(op: Op, positions: tuple[int, ...]) -> PlanCache:
    return PlanCache(report=lambda reason: None)


@functools.lru_cache(1024)
def _steps(op: Op, types: tuple[ArrayType, ...], wanted: tuple[bool, ...]) -> dict[int, int]:
    """For each input that gets a gradient, the operators on large arrays that it takes. 0 if it is lazy."""
    with Trace(cpu()) as trace:
        grad, out, *inputs = variables = [trace.variable("", type) for type in types]
        grads = pullback(op, [grad], [out], inputs, wanted)

    def count(result: Any) -> int:
        nodes = Graph([each._value.node for each in variables], [result._value]).nodes
        return sum(node.outputs[0].type.size >= _COMPILED_FROM for node in nodes)

    return {
        p: count(each) if isinstance(each, Operand) else 0 for p, each in enumerate(grads) if each is not None
    }
