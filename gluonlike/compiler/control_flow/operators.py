"""The operators that hold users' functions as graphs. They hold for any types, in any mode."""

import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gluonlike.compiler.control_flow import checks, pure
from gluonlike.compiler.control_flow.branching import Switch
from gluonlike.compiler.control_flow.looping import Repeat, Scan
from gluonlike.compiler.specialize import specialize
from gluonlike.core import effects
from gluonlike.core.context import Context, current_context
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph, Node
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.replay import replay
from gluonlike.core.sizes import is_symbolic, pinned
from gluonlike.core.state import state
from gluonlike.core.trace import SEED, Symbolic, Trace
from gluonlike.core.types import FLOAT32, INT64, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.primitives import Narrow, Widen, filled, view
from gluonlike.ops.tensor.assignment import Duplicate
from gluonlike.ops.tensor.shape import Stack
from gluonlike.support.locks import cached_property

_MOST_UNROLLED = 128


class WithBodies(Op):
    """An operator whose bodies all take the same arguments: one for each input from `skipped` on."""

    inputs = ("*data",)
    skipped = 0

    def is_replayable(self) -> bool:
        return False

    @property
    def bodies(self) -> list[Graph]:
        return [value for field in self.fields if isinstance(value := getattr(self, field), Graph)]

    def argument_types(self, inputs: Sequence[Any]) -> list[Any]:
        return list(inputs[self.skipped :])

    def input_names(self) -> tuple[str, ...]:
        return tuple(f"input{index}" for index in range(self.skipped + len(self.bodies[0].inputs)))

    def output_names(self) -> tuple[str, ...]:
        if not self.bodies[-1].outputs:
            raise ArgumentError(f"In a graph, {self.name.lstrip('_')} must return at least one array.")
        return tuple(f"output{index}" for index in range(len(self.bodies[-1].outputs)))

    @cached_property
    def auxiliary(self) -> tuple[str, ...]:
        updated = {node for body in self.bodies for node, op, role in uses(body) if role in op.auxiliary}
        columns = zip(self.input_names()[self.skipped :], *(body.inputs for body in self.bodies), strict=True)
        return tuple(name for name, *variables in columns if updated.intersection(variables))

    def parameter_shapes(self, *inputs: ArrayType | None) -> Mapping[str, Shape]:
        with Trace(current_context()) as trace:
            arguments = [trace.variable("", type) for type in self.argument_types(inputs)]
            for body in self.bodies:
                replay(body, arguments, Symbolic)
        named = zip(self.input_names()[self.skipped :], arguments, strict=True)
        return {name: argument.shape for name, argument in named if argument._value.node.types}

    def parameter_dtype(self, data: ArrayType) -> DType:
        return data.dtype if data.is_float else FLOAT32

    def output_types(self, body: Graph, inputs: Sequence[ArrayType]) -> list[ArrayType]:
        with Trace(current_context()) as trace:
            arguments = [trace.variable("", type) for type in self.argument_types(inputs)]
            return [result.type for result in replay(body, arguments, Symbolic)]

    def __repr__(self) -> str:
        return f"{self.name}()"


class Foreach(WithBodies, name="_foreach", in_mxnet=False):
    """Takes `sliced` sequences, `carried` states and outer values. Gives stacked outputs, then states."""

    body: Graph
    sliced: int
    carried: int

    def argument_types(self, inputs: Sequence[Any]) -> list[Any]:
        return [*(type and checks.row_type(type) for type in inputs[: self.sliced]), *inputs[self.sliced :]]

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        length = checks.common_length(inputs[: self.sliced])
        return _loop_types(
            self.output_types(self.body, inputs), inputs[self.sliced :][: self.carried], length
        )

    def expand(self, *inputs: Operand) -> Any:
        """A scan of the compiled body. Short, fixed lengths are unrolled, for the passes to see."""
        sequences, rest = inputs[: self.sliced], inputs[self.sliced :]
        states, outer = rest[: self.carried], rest[self.carried :]
        length, count = sequences[0].type.shape[0], len(self.body.outputs) - self.carried
        if state.trace is not None and (is_symbolic(length) or length > _MOST_UNROLLED):
            types = pinned(self.argument_types([operand.type for operand in inputs]))
            step = _step_of(self, tuple(types), state.trace.ctx, _modes())
            if all(position >= self.sliced + self.carried for position in step.updated):
                return self._scanned(state.trace, step, length, inputs)
        history = []
        for time in range(length):
            rows = [row_of(sequence, time) for sequence in sequences]
            results = replay(self.body, [*rows, *states, *outer], type(inputs[0]), inputs[0]._ctx)
            history.append(results[:count])
            states = tuple(results[count:])
        if history:
            stacked = [stack_rows(rows, length) for rows in zip(*history, strict=True)]
        else:
            types = self.infer(*(operand.type for operand in inputs))
            stacked = [filled(inputs[0], 0, type) for type in types[:count]]
        return _one_or_list([*stacked, *states])

    def _scanned(self, trace: Trace, step: "_Step", length: int, inputs: Sequence[Operand]) -> Any:
        # All steps' keys are drawn at once, in the order in which eager steps draw them.
        keys = [view(trace.seed(length * step.keys), (length, step.keys))] if step.keys else []
        sliced, carried = len(keys) + self.sliced, self.carried + len(step.updated)
        scan = Scan(step.graph, sliced, carried, length, False, trace.ctx)
        # Backward needs the values from before the update.
        operands = [Duplicate()(inputs[p]) if p in step.updated else inputs[p] for p in step.order]
        results = as_list(scan(filled(inputs[0], length, ArrayType((1,), INT64)), *keys, *operands))
        for position, value in zip(step.updated, results[len(self.body.outputs) :], strict=True):
            effects.assign(inputs[position], value)
        return _one_or_list(results[: len(self.body.outputs)])


class _Step(NamedTuple):
    """A body without effects: its random keys are one more sequence, and what it updates is carried."""

    graph: Graph
    keys: int
    updated: list[int]
    order: list[int]
    """The body's inputs, as `graph` takes them after any keys."""


def _modes() -> Hashable:
    return state.training, state.recording, state.precision


@functools.lru_cache(maxsize=pure.CACHE_SIZE)
def _step_of(op: Foreach, types: tuple[ArrayType, ...], ctx: Context, modes: Hashable) -> _Step:
    """For arguments of `types`, in the current `modes`."""
    keys, updated = pinned(specialize(op.body, types, ctx)[1:])
    order = list(dict.fromkeys([*range(op.sliced + op.carried), *updated, *range(len(types))]))

    def step(*given: Any) -> list[Any]:
        if keys:
            pure.take_keys_from(given[0])
        arguments = [given[order.index(position) - len(order)] for position in range(len(order))]
        return [*replay(op.body, arguments, Symbolic), *(pure.updated(arguments[p]) for p in updated)]

    signature = [SEED.with_shape(keys)] * bool(keys) + [types[position] for position in order]
    return _Step(pure.build(step, signature, ctx), keys, updated, order)


class Dynamic(WithBodies):
    """An operator whose course depends on values. It takes one random key, whatever its bodies draw."""

    def primitive(self, types: Sequence[ArrayType], written: Sequence[int], ctx: Context) -> Op:
        """What does the work for arguments of `types`, of which the bodies update those at `written`."""
        raise NotImplementedError

    def prepare(self, arguments: Sequence[Operand], like: Operand) -> tuple[Op, list[int]]:
        ctx = like._ctx or (state.trace.ctx if state.trace else current_context())
        types = tuple(argument.type for argument in arguments)
        return _prepared(self, types, ctx, _modes())


@functools.lru_cache(maxsize=pure.CACHE_SIZE)
def _prepared(
    op: Dynamic, types: tuple[ArrayType, ...], ctx: Context, modes: Hashable
) -> tuple[Op, list[int]]:
    """`modes` are the current ones, which the bodies read from the thread's state."""
    written = pure.written_inputs(op.bodies, types, ctx)
    return op.primitive(types, written, ctx), written


class Cond(Dynamic, name="_cond", in_mxnet=False):
    """Takes the condition and outer values."""

    skipped = 1
    then_branch: Graph
    else_branch: Graph

    def infer(self, flag: ArrayType, *outer: ArrayType) -> list[ArrayType]:
        checks.require_flag(flag)
        then_types, else_types = (self.output_types(body, [flag, *outer]) for body in self.bodies)
        checks.require_same("result", then_types, "in then_func", else_types, "in else_func")
        return then_types

    def expand(self, flag: Operand, *outer: Operand) -> Any:
        switch, written = self.prepare(outer, flag)
        # Backward needs the values from before the update.
        arguments = [Duplicate()(each) if index in written else each for index, each in enumerate(outer)]
        results = as_list(switch(flag, effects.draw_seed(flag), *arguments))
        count = len(self.then_branch.outputs)
        for position, update in zip(written, results[count:], strict=True):
            effects.assign(outer[position], update)
        return _one_or_list(results[:count])

    def primitive(self, types: Sequence[ArrayType], written: Sequence[int], ctx: Context) -> Op:
        def pure_branch(branch: Graph) -> Graph:
            def run(stream: Any, *arguments: Any) -> list[Any]:
                with pure.drawing_from(stream):
                    results = replay(branch, arguments, Symbolic)
                return [*results, *(pure.updated(arguments[position]) for position in written)]

            return pure.build(run, [SEED, *types], ctx)

        return Switch(pure_branch(self.then_branch), pure_branch(self.else_branch), ctx)


class WhileLoop(Dynamic, name="_while_loop", in_mxnet=False):
    """Takes `carried` states and outer values. Gives stacked outputs, then states."""

    condition: Graph
    body: Graph
    carried: int
    max_iterations: int

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        checks.require_flag(*self.output_types(self.condition, inputs))
        return _loop_types(self.output_types(self.body, inputs), inputs[: self.carried], self.max_iterations)

    def expand(self, *inputs: Operand) -> Any:
        repeat, written = self.prepare(inputs, inputs[0])
        changing, fixed = self._positions(written)
        # Backward needs the values from before the update.
        carry = [Duplicate()(inputs[p]) if p in written else inputs[p] for p in changing]
        results = repeat(*carry, effects.draw_seed(inputs[0]), *(inputs[position] for position in fixed))
        count = len(self.body.outputs)
        for position, update in zip(written, results[count:], strict=False):
            effects.assign(inputs[position], update)
        return _one_or_list(results[:count])

    def primitive(self, types: Sequence[ArrayType], written: Sequence[int], ctx: Context) -> Op:
        """A loop that carries the states, then the updated statistics, then the random stream."""
        changing, fixed = self._positions(written)

        def run(with_body: bool, *operands: Any) -> list[Any]:
            stream, values = (
                operands[len(changing)],
                [*operands[: len(changing)], *operands[len(changing) + 1 :]],
            )
            by_position = dict(zip([*changing, *fixed], values, strict=True))
            arguments = [by_position[position] for position in range(len(types))]
            with pure.drawing_from(stream) as draws:
                results = [*replay(self.condition, arguments, Symbolic), *arguments[: self.carried]]
                if with_body:
                    results = replay(self.body, arguments, Symbolic)
            return [*results, *(pure.updated(arguments[position]) for position in written), draws.position]

        signature = [*(types[p] for p in changing), SEED, *(types[p] for p in fixed)]
        test, step = (pure.build(functools.partial(run, flag), signature, ctx) for flag in (False, True))
        return Repeat(test, Scan(step, 0, len(changing) + 1, self.max_iterations, False, ctx))

    def _positions(self, written: Sequence[int]) -> tuple[list[int], list[int]]:
        """The inputs that change from step to step, and the others."""
        changing = [*range(self.carried), *written]
        return changing, [position for position in range(len(self.body.inputs)) if position not in changing]


def uses(graph: Graph) -> Iterator[tuple[Node, Op, str]]:
    """Each use of a variable, inside bodies too: by which operator, and as which of its inputs."""
    for node in graph.nodes:
        assert node.op is not None
        if not isinstance(node.op, WithBodies):
            roles = zip(node.inputs, node.op.input_names(), strict=False)
            yield from ((value.node, node.op, role) for value, role in roles if value.node.op is None)
            continue
        for body in node.op.bodies:
            outer = dict(zip(body.inputs, node.inputs[node.op.skipped :], strict=True))
            for variable, op, role in uses(body):
                if outer[variable].node.op is None:
                    yield outer[variable].node, op, role


def row_of(data: Operand, index: int) -> Any:
    return view(Narrow(0, index, 1)(data), checks.row_type(data.type).shape)


def stack_rows(rows: Sequence[Operand], length: int) -> Any:
    """`rows` on a new first axis, and zeros up to `length`."""
    stacked = Stack(axis=0)(*rows)
    return stacked if len(rows) == length else Widen(0, 0, length)(stacked)


def _loop_types(results: Sequence[ArrayType], states: Sequence[ArrayType], length: int) -> list[ArrayType]:
    count = len(results) - len(states)
    checks.require_steady_states(states, results[count:])
    return [*(checks.stacked_type(row, length) for row in results[:count]), *states]


def _one_or_list(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results
