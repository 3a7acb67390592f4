"""Loops and branches. Their operators belong to the compiler, and so are known here only by name."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core.replay import replay
from gluonlike.core.types import INT64, ArrayType
from gluonlike.formats.onnx.builder import BOOL, Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.primitives import view


def scan(
    b: Builder,
    step: Callable[[Sequence[Value], Sequence[Value]], Sequence[Value]],
    sequences: Sequence[Value],
    states: Sequence[Value],
    reverse: bool = False,
) -> list[Value]:
    """`step(rows, states)` gives output rows, then new states. Returns the outputs, then the last states."""
    carried, length = len(states), sequences[0].shape[0]

    def body(*arguments: Value) -> list[Value]:
        results = step(arguments[carried:], arguments[:carried])
        count = len(results) - carried
        return [*results[count:], *results[:count]]

    rows = [each.type.with_shape(*each.shape[1:]) for each in sequences]
    graph = b.subgraph(body, [*(state.type for state in states), *rows])
    types = [each.type.with_shape(length, *each.shape) for each in graph.outputs[carried:]]
    directions = {"scan_input_directions": [1] * len(rows), "scan_output_directions": [1] * len(types)}
    results = b.nodes(
        "Scan",
        len(graph.outputs),
        *states,
        *sequences,
        body=graph,
        num_scan_inputs=len(rows),
        **(directions if reverse else {}),
    )
    finals = [result.typed(state.type) for result, state in zip(results, states, strict=False)]
    return [*(result.typed(type) for result, type in zip(results[carried:], types, strict=True)), *finals]


def _flag(b: Builder, condition: Value) -> Value:
    return b.reshape(b.cast(condition, BOOL), ())


@rule("_foreach")
def foreach(b: Builder, op: Any, *inputs: Value) -> Any:
    sequences, rest = inputs[: op.sliced], inputs[op.sliced :]
    if sequences[0].shape[0] == 0:
        return NotImplemented
    row_types = op.argument_types([each.type for each in inputs])

    def step(rows: Sequence[Value], states: Sequence[Value]) -> list[Value]:
        shaped = (view(row, type.shape) for row, type in zip(rows, row_types, strict=False))
        return replay(op.body, [*shaped, *states, *rest[op.carried :]], Value)

    return scan(b, step, sequences, rest[: op.carried])


@rule("_cond")
def cond(b: Builder, op: Any, condition: Value, *outer: Value) -> Any:
    then, otherwise = (b.subgraph(functools.partial(replay, body, outer, Value), []) for body in op.bodies)
    return b.nodes("If", len(then.outputs), _flag(b, condition), then_branch=then, else_branch=otherwise)


@rule("_while_loop")
def while_loop(b: Builder, op: Any, *inputs: Value) -> Any:
    """ONNX's loop tests after each step, and stacks only the rows that it made."""
    states, outer = inputs[: op.carried], inputs[op.carried :]

    def goes_on(states: Sequence[Value]) -> Value:
        return _flag(b, *replay(op.condition, [*states, *outer], Value))

    def body(count: Value, flag: Value, *states: Value) -> list[Value]:
        results = replay(op.body, [*states, *outer], Value)
        rows, advanced = results[: len(results) - op.carried], results[len(results) - op.carried :]
        return [goes_on(advanced), *advanced, *rows]

    graph = b.subgraph(body, [ArrayType((), INT64), ArrayType((), BOOL), *(state.type for state in states)])
    limit = b.scalar(op.max_iterations, INT64)
    results = b.nodes("Loop", len(graph.outputs) - 1, limit, goes_on(states), *states, body=graph)
    outputs = []
    for made, row in zip(results[op.carried :], graph.outputs[1 + op.carried :], strict=True):
        # Flat, because a loop that never ran does not know the dynamic sizes of its rows.
        flat, type = b.node("Reshape", made, [-1]), row.type.with_shape(op.max_iterations * row.size)
        lacking = b.node("Sub", type.shape, b.node("Shape", flat))
        outputs.append(b.node("Pad", flat, b.node("Concat", [0], lacking, axis=0), type=type))
    return [*outputs, *results[: op.carried]]


@rule("_override_gradient")
def override_gradient(b: Builder, op: Any, *inputs: Value) -> Any:
    return list(inputs[: op.results])
