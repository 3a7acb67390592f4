"""Typed graphs of primitives without effects, which can be run again and differentiated to any order."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gluonlike.compiler.differentiate import differentiate
from gluonlike.compiler.executable import CompiledGraph
from gluonlike.compiler.specialize import Expansion, specialize
from gluonlike.core import effects, rng
from gluonlike.core.context import Context
from gluonlike.core.devices import to_host
from gluonlike.core.graph import Graph
from gluonlike.core.op import Op
from gluonlike.core.replay import replay
from gluonlike.core.sizes import pinned
from gluonlike.core.state import override, state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import SEED, Symbolic
from gluonlike.core.types import Array, ArrayType
from gluonlike.ops.math.unary import stop_gradient
from gluonlike.ops.primitives import divide_axis, filled

CACHE_SIZE = 128
"""How many operators are kept, with their plans, for calls outside a compiled graph."""


class Draw(Op, name="_draw_key", in_mxnet=False):
    """From the position of a random stream: its next position, and `count` keys."""

    count: int = 1

    def output_names(self) -> tuple[str, ...]:
        return ("position", "keys")

    def infer(self, position: ArrayType) -> list[ArrayType]:
        return [SEED, SEED.with_shape(self.count)]

    def forward(self, xp: Any, position: Array) -> list[Array]:
        place, keys = int(to_host(position)[0]), xp.empty(self.count, SEED.dtype)
        for index in range(self.count):
            place, keys[index] = rng.advance(place)
        return [xp.full(1, place, SEED.dtype), keys]


class _PureTrace(Expansion):
    position: Any = None
    """Of the stream that random operators draw from."""
    keys: Any = None
    """If there is no stream: the keys that are left."""

    def seed(self, count: int = 1) -> Any:
        if self.keys is None:
            self.position, drawn = Draw(count)(self.position)
        else:
            drawn, self.keys = divide_axis(self.keys, 0, [count, self.keys.type.size - count])
        return drawn


def build(function: Callable[..., Sequence[Any]], types: Sequence[ArrayType], ctx: Context) -> Graph:
    """The graph of `function` on arguments of `types`."""
    types = pinned(list(types))  # The graph is compiled by itself, so it has to be for plain numbers.
    # No composite stays whole for a kernel, because the gradient of such a one has no gradient.
    with override(use_kernels=False), _PureTrace(ctx, state.precision) as trace:
        arguments = [trace.variable("", type) for type in types]
        results = function(*arguments)
    return pinned(
        Graph([argument._value.node for argument in arguments], [result._value for result in results])
    )


@contextlib.contextmanager
def drawing_from(position: Symbolic) -> Iterator[_PureTrace]:
    """Within `build`, what `rng.own_stream` is to eager code."""
    assert isinstance(state.trace, _PureTrace)
    state.trace.position = position
    yield state.trace


def take_keys_from(keys: Symbolic) -> None:
    """Within `build`, have random operators use these keys in turn."""
    assert isinstance(state.trace, _PureTrace)
    state.trace.keys = keys


def updated(argument: Symbolic) -> Any:
    """Within `build`, the new value of a running statistic."""
    return stop_gradient(effects.latest(argument))


def written_inputs(graphs: Sequence[Graph], types: Sequence[ArrayType], ctx: Context) -> list[int]:
    """The inputs that any of `graphs` updates in the current modes."""
    return sorted({position for graph in graphs for position in specialize(graph, types, ctx).updated})


def input_types(graph: Graph) -> list[ArrayType]:
    return [node.outputs[0].type for node in graph.inputs]


def reached_inputs(graph: Graph, heads: Sequence[int], ctx: Context) -> list[int]:
    """The inputs that get a gradient from the outputs at `heads`."""
    floats = [position for position, type in enumerate(input_types(graph)) if type.is_float]
    with override(use_kernels=False):
        return differentiate(graph, heads, floats, ctx, dense=True).reached


def pull_back(
    graph: Graph, arguments: Sequence[Any], grads: dict[int, Any], wanted: Sequence[int]
) -> list[Any]:
    """Within `build`, the gradients of the inputs at `wanted`, from those of some outputs by position."""
    assert state.trace is not None
    backward = differentiate(graph, list(grads), wanted, state.trace.ctx, dense=True)
    residuals = replay(Graph(graph.inputs, backward.residuals), arguments, Symbolic)
    results = replay(backward.graph, [*grads.values(), *residuals], Symbolic)
    found = dict(zip(backward.reached, results, strict=True))
    return [found[position] if position in found else filled(arguments[position], 0) for position in wanted]


def heads_of(grads: Sequence[Any]) -> tuple[int, ...]:
    """The positions of the outputs that have a gradient."""
    return tuple(index for index, grad in enumerate(grads) if grad is not None and grad.type.is_float)


@functools.lru_cache(maxsize=CACHE_SIZE)
def runner(graph: Graph, ctx: Context) -> Callable[[Sequence[Tensor]], list[Tensor]]:
    """A function that runs `graph`, compiled, from within an operator's `forward`."""
    compiled = CompiledGraph(graph, "control flow")

    def run(inputs: Sequence[Tensor]) -> list[Tensor]:
        with override(recording=False, training=False, trace=None):
            return compiled(inputs, Tensor, ctx)

    return run
