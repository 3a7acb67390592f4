"""Running one of two pure graphs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.compiler.control_flow import pure
from gluonlike.core.context import Context
from gluonlike.core.devices import to_host
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.support.locks import cached_property


class Switch(Op, name="_switch", in_mxnet=False):
    """`if_true(*data)` or `if_false(*data)`. Its gradient is a switch between their gradients."""

    inputs = saves = ("flag", "*data")
    if_true: Graph
    if_false: Graph
    ctx: Context

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * len(self.if_true.outputs)

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return [value.type for value in self.if_true.outputs]

    def forward(self, xp: Any, flag: Array, *arrays: Array) -> list[Array]:
        run = self._runners[bool(to_host(flag).item())]
        return [result._array for result in run([Tensor(array, self.ctx) for array in arrays])]

    def backward(self, grad: Any, out: Any, flag: Operand, *arguments: Operand) -> Gradients:
        grads = as_list(grad)
        heads = pure.heads_of(grads)
        gradient, reached = _gradient_of(self, heads)
        if not reached:
            return None
        results = as_list(gradient(flag, *arguments, *(grads[head] for head in heads)))
        found = dict(zip(reached, results, strict=True))
        return [None, *map(found.get, range(len(arguments)))]

    @cached_property
    def _runners(self) -> dict[bool, Callable[[Sequence[Tensor]], list[Tensor]]]:
        return {True: pure.runner(self.if_true, self.ctx), False: pure.runner(self.if_false, self.ctx)}

    def __repr__(self) -> str:
        return f"switch[{len(self.if_true.nodes)} or {len(self.if_false.nodes)} operators]"


@functools.lru_cache(maxsize=pure.CACHE_SIZE)
def _gradient_of(switch: Switch, heads: tuple[int, ...]) -> tuple[Switch, list[int]]:
    """A switch from the arguments and the heads' gradients to gradients, and the arguments that get them."""
    branches, ctx = (switch.if_true, switch.if_false), switch.ctx
    reached = sorted(
        {position for branch in branches for position in pure.reached_inputs(branch, heads, ctx)}
    )
    types = pure.input_types(switch.if_true)

    def pull_back(branch: Graph, *operands: Any) -> list[Any]:
        grads = dict(zip(heads, operands[len(types) :], strict=True))
        return pure.pull_back(branch, operands[: len(types)], grads, reached)

    signature = [*types, *(switch.if_true.outputs[head].type for head in heads)]
    graphs = [pure.build(functools.partial(pull_back, branch), signature, ctx) for branch in branches]
    return Switch(graphs[0], graphs[1], ctx), reached
