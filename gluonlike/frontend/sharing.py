"""Writes in a trace.

A graph has no memory, so a write gives the symbol a new value. That equals the eager result unless
the write would be seen elsewhere, which is what `Memory` keeps track of.
"""

from gluonlike.core.state import state
from gluonlike.errors import TraceError


class Memory:
    """What a symbol and its views would share if they were arrays."""

    def __init__(self, is_foreign: bool) -> None:
        self.is_foreign = is_foreign
        """Whether it outlives the call, as inputs, parameters and constants do."""
        self.depends_on_shape = False
        """Whether other shapes might make other symbols views of it."""
        self.version = 0

    def write(self) -> int:
        """Note a write, and return the version that only the writer has seen."""
        if self.is_foreign:
            raise TraceError(
                "A graph cannot change its inputs, parameters or constants in place, nor views of them. "
                "Write `x = x + y` for `x += y`, or start with `x = x.copy()`."
            )
        if self.depends_on_shape and state.trace is not None:
            state.trace.read_shapes = True
        self.version += 1
        return self.version

    def check_seen(self, version: int) -> None:
        if version != self.version:
            raise TraceError(
                "This symbol shares memory with one that was changed in place, which a graph cannot follow. "
                "Write `x[key] = x[key] + y` for `x[key] += y`, take views after writing, or copy() them."
            )
