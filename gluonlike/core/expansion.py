"""Eager calls of a composite operator. One that keeps being called remembers what it expands to."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gluonlike.core.graph import Value
from gluonlike.core.numpy_mode import as_plain
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Trace

if TYPE_CHECKING:
    from gluonlike.core.op import Op

REPLAYED_FROM = 8
"""Tracing costs about as much as replaying saves in so many calls."""


class _Step(NamedTuple):
    op: "Op"
    inputs: list[int]
    """Positions among the composite's inputs, followed by the results of each step."""
    last_read: list[int]


class _Script(NamedTuple):
    steps: list[_Step]
    results: int | list[int]


class EagerExpansion:
    """For inputs of one set of types. Replaying skips the checks and the making of operators."""

    def __init__(self, op: "Op", create_like: Callable[["Op", Tensor], Any]) -> None:
        self._op, self._create_like, self._calls = op, create_like, 0
        self._scripts: dict[tuple[bool, bool], _Script | None] = {}

    def run(self, inputs: Sequence[Tensor]) -> Any:
        values = list(map(as_plain, inputs))
        self._calls += 1
        if self._calls < REPLAYED_FROM:
            return self._op.expand(*values)
        if (mode := (state.training, state.recording)) not in self._scripts:
            self._scripts[mode] = _traced(self._op, values)
        if (script := self._scripts[mode]) is None:
            return self._op.expand(*values)
        for op, places, last_read in script.steps:
            results = op(*map(values.__getitem__, places)) if places else self._create_like(op, inputs[0])
            values += results if isinstance(results, list | tuple) else (results,)
            for place in last_read:
                values[place] = None
        if isinstance(script.results, int):
            return values[script.results]
        return [values[place] for place in script.results]


def _traced(op: "Op", inputs: Sequence[Tensor]) -> _Script | None:
    """None if there is more to the expansion than a fixed list of operators."""
    if not op.is_replayable():
        return None
    with Trace(inputs[0]._ctx) as trace:
        symbols = [trace.variable("", each.type) for each in inputs]
        results = op.expand(*symbols)
    if trace.seeds or trace.updates or trace.externals or trace.has_dynamic_shapes:
        return None
    values: list[Value] = [symbol._value for symbol in symbols]
    for node in trace.nodes:
        assert node.op is not None
        values += node.outputs[: len(node.outputs) - node.op.hidden_outputs]
    places = {value: place for place, value in enumerate(values)}
    is_single = isinstance(results, Operand)
    kept = [places[result._value] for result in ([results] if is_single else results)]
    steps, needed = [], set(kept)
    for node in reversed(trace.nodes):
        assert node.op is not None
        reads = [places[value] for value in node.inputs]
        steps.append(_Step(node.op, reads, list(set(reads) - needed)))
        needed.update(reads)
    return _Script(steps[::-1], kept[0] if is_single else kept)
