"""Showing a callback what each operator of a graph takes and gives."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.replay import replay
from gluonlike.frontend.nd import NDArray


class OpHook(NamedTuple):
    """`callback(array's name, operator's name, array)`, for results and with `monitor_all` for inputs too."""

    callback: Callable[[str, str, NDArray], Any]
    monitor_all: bool

    def run(self, graph: Graph, inputs: Sequence[Any], ctx: Context) -> list[Any]:
        """The outputs of `graph`, computed one operator at a time."""
        watched = [report for node in graph.nodes for report in self._reports(node)]
        widened = Graph(graph.inputs, [*graph.outputs, *(value for *_, value in watched)], graph.effects)
        arrays = replay(widened, inputs, NDArray, ctx)
        for (name, operator, _), array in zip(watched, arrays[len(graph.outputs) :], strict=True):
            self.callback(name, operator, array)
        return arrays[: len(graph.outputs)]

    def _reports(self, node: Node) -> Iterator[tuple[str, str, Value]]:
        assert node.op is not None
        roles = node.op.input_names()
        if any(role.startswith("*") for role in roles):
            roles = tuple(f"arg{index}" for index in range(len(node.inputs)))
        inputs = zip(roles, node.inputs, strict=True) if self.monitor_all else ()
        for role, value in [*inputs, *zip(node.op.output_names(), node.outputs, strict=False)]:
            yield f"{node.name}_{role}", node.op.name, value
