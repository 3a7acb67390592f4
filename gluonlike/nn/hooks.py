"""Forward hooks of blocks, and monitoring hooks on the operators of a compiled graph."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.replay import replay
from gluonlike.nd import NDArray
from gluonlike.nn import changes

Hooks: TypeAlias = "dict[HookHandle, Callable[..., Any]]"


class HookHandle:
    """Removes a hook, on `detach()` or at the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: Hooks = {}

    def attach(self, hooks_dict: Hooks, hook: Callable[..., Any]) -> Self:
        self._hooks = hooks_dict
        hooks_dict[self] = hook
        changes.note()
        return self

    def detach(self) -> None:
        self._hooks.pop(self, None)
        changes.note()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()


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
