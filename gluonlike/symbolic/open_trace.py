"""Tracing code that leaves sizes open, as `begin_state(batch_size=0, func=F.zeros)` does."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.op import Op
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.errors import MXNetError, ShapeError
from gluonlike.ops.tensor.creation import Zeros
from gluonlike.symbolic.open_sizes import AxisFollower, SizeSource, open_axes, tie


class OpenSizeTrace(Trace):
    """A constant with a size of 0 is empty, until an operator needs it to have the size of another input."""

    def __init__(self, ctx: Context, symbol_class: type[Symbolic]) -> None:
        super().__init__(ctx, symbol_class)
        self._followers: list[AxisFollower] = []
        self._broadcast_with: dict[AxisFollower, SizeSource] = {}
        """Sizes of 1 that an open size has met. They count only if nothing else turns up."""
        self._refusals: dict[Node, MXNetError] = {}
        """The nodes that stay untyped because their inputs are still empty."""

    def add(self, op: Op, values: Sequence[Value], name: str) -> Node:
        if not any(value.node in each.dependents for each in self._followers for value in values):
            node = super().add(op, values, name)
            if isinstance(op, Zeros):
                self._followers += [AxisFollower(node, op.shape, axis) for axis in open_axes(node)]
            return node
        node = Node(op, values, name)
        self.nodes.append(node)
        self.has_dynamic_shapes |= op.has_dynamic_shape
        found = {each: sources for each in self._followers if (sources := each.visit(node))}
        for follower, sources in found.items():
            for source in sources:
                size = _size_of(source)
                if size == 1 and source.may_broadcast:
                    self._broadcast_with.setdefault(follower, source)
                elif size and self._close(follower, source):
                    break
        self._infer(node)
        return node

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if exception[0] is not None:
            return
        for follower, source in self._broadcast_with.items():
            # A batch of one, unless there is a sign that the code means an empty array.
            if follower in self._followers and not follower.was_appended and not self.read_shapes:
                self._close(follower, source)
        for error in self._refusals.values():
            raise error

    def _close(self, follower: AxisFollower, source: SizeSource) -> bool:
        """Give the constant that size, and infer again all that came of it. False if that is circular."""
        constant = follower.start
        if constant in ancestors([source.value.node]):
            return False
        self._followers.remove(follower)
        single = constant
        while single.inputs:  # Its other axes may be tied already.
            single = single.inputs[0].node
        added, stale = tie(single, {follower.axis: source}), {single}
        for node in self.nodes:
            if any(value.node in stale for value in node.inputs):
                stale.add(node)
        moved = [*added, *(node for node in self.nodes if node in stale)]
        self.nodes[:] = [*(node for node in self.nodes if node not in stale), *moved]
        for node in moved:
            node.move_to_end()
            self._infer(node)
        return True

    def _infer(self, node: Node) -> None:
        op: Any = node.op
        node.types = None
        self._refusals.pop(node, None)
        is_open = any(node in each.dependents for each in self._followers)
        try:
            self._settle_parameters(op, node.inputs)
            if all(value.node.types is not None for value in node.inputs):
                node.types = op.result_types([value.type for value in node.inputs])
        except ShapeError as error:
            if not is_open or not any(value.node.types and 0 in value.type.shape for value in node.inputs):
                raise
            self._refusals[node] = error


def _size_of(source: SizeSource) -> int:
    """0 if it is unknown."""
    shape = source.value.type.shape if source.value.node.types else ()
    return shape[source.axis] if -len(shape) <= source.axis < len(shape) else 0
