"""Eager calls of one composite as a plan: its loops fuse, and its changes of layout cancel."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.executable import CompiledGraph
from gluonlike.core.context import Context
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.numpy_mode import as_plain
from gluonlike.core.op import Op
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor


class CompiledComposite(CompiledGraph):
    def __init__(self, op: Op, inputs: int) -> None:
        variables = [Node(None, name=f"input{position}") for position in range(inputs)]
        node = Node(op, list(map(Value, variables)), op.name)
        super().__init__(Graph(variables, node.outputs), op.name)
        self._op = op

    def interpret(self, inputs: Sequence[Tensor], kind: type[Tensor], ctx: Context) -> list[Any]:
        return as_list(self._op.expand(*inputs))

    def apply(self, inputs: Sequence[Tensor]) -> Any:
        if state.recording:
            inputs[0]._copy_on_write()  # The expansion, which smaller arrays get, may have saved a copy.
        results = self(list(map(as_plain, inputs)), inputs[0]._plain_class, inputs[0]._ctx)
        return results[0] if len(results) == 1 else results
