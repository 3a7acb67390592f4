"""Running a graph one operator at a time, and showing its values to a monitor's callback."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gluonlike.array.ndarray import NDArray
from gluonlike.core import dispatch
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, link_of
from gluonlike.core.tensor import Tensor


class MonitorCallback(NamedTuple):
    """`callback(name, array)` sees each operator's results and gradients, and with `monitor_all` its inputs.

    As in MXNet, names are bytes: `fc_output`, `fc_backward_output1` for the gradient of the node's input 1,
    and for an input both its variable's name, if it has one, and `fc_data`.
    """

    callback: Callable[[bytes, NDArray], Any]
    monitor_all: bool

    def run(self, graph: Graph, operands: Sequence[NDArray], ctx: Context) -> list[NDArray]:
        """The graph's outputs."""
        known = {Value(node): operand for node, operand in zip(graph.inputs, operands, strict=True)}
        for node in graph.nodes:
            assert node.op is not None
            inputs = [known[value] for value in node.inputs]
            for position, array in enumerate(inputs if self.monitor_all else ()):
                self._show_input(node, position, array)
            for position in reversed(range(len(inputs))):  # The backward pass then meets them in order.
                inputs[position] = self._tapped(node, position, inputs[position])
            if inputs:
                results = dispatch.as_list(dispatch.apply(node.op, inputs))
            else:
                results = dispatch.as_list(dispatch.create(node.op, NDArray, ctx))
            known.update(zip(node.outputs, results, strict=False))
            for name, result in zip(node.op.output_names(), results, strict=False):
                self.show(f"{node.name}_{name}", result)
        return [known[value] for value in graph.outputs]

    def show(self, name: str, array: Any) -> None:
        with override(recording=False):
            self.callback(name.encode(), array.detach())

    def _show_input(self, node: Node, position: int, array: NDArray) -> None:
        assert node.op is not None
        source, roles = node.inputs[position].node, node.op.input_names()
        if source.op is None:
            self.show(source.name, array)
        is_named = position < len(roles) and not roles[position].startswith("*")
        self.show(f"{node.name}_{roles[position] if is_named else f'arg{position}'}", array)

    def _tapped(self, node: Node, position: int, array: NDArray) -> NDArray:
        # A tap would make a sparse gradient dense, and with that change what an optimizer updates.
        is_sparse = array._is_sparse or getattr(node.op, "sparse_grad", False)
        if is_sparse or not state.recording or link_of(array) is None:
            return array
        _GradientTap(self, f"{node.name}_backward_output{position}", array, tapped := array._alias())
        return tapped


class _GradientTap(Entry):
    def __init__(self, monitor: MonitorCallback, name: str, source: Tensor, result: Tensor) -> None:
        super().__init__([source], [result])
        self._monitor, self._name = monitor, name

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        self._monitor.show(self._name, grads[0])
        return list(grads)
