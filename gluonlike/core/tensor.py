"""Arrays that hold values."""

from typing import TYPE_CHECKING, Any, Self

from gluonlike.core.context import Context
from gluonlike.core.devices import activated, to_host
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.types import Array, ArrayType

if TYPE_CHECKING:
    from gluonlike.core.tape import Link

watched_changes = [0]
"""Counts the changes to all watched storage. While it stands still, none needs to be looked at."""


class Storage:
    """What all views of one piece of memory share."""

    version = 0
    """Counts writes. It exposes overwritten saved values and outdates what was derived."""
    saved = False
    """Whether a recording has ever kept this memory for its backward pass."""
    escaped = False
    """Whether outside code holds a writable view, so that `version` cannot be trusted."""
    watched = False
    derived: dict[Any, Array] | None = None
    """Arrays computed from the current contents, such as packed weights."""

    def mark_written(self) -> None:
        """Call this after the write: until it ends, another thread may cache what it makes of a mixture."""
        self.version += 1
        self.derived = None
        watched_changes[0] += self.watched

    def cache(self) -> dict[Any, Array]:
        """`derived`, to read and add to. Take it before reading the contents, so that a write drops it."""
        if self.escaped:
            return {}
        if (derived := self.derived) is None:
            derived = self.derived = {}
        return derived

    def mark_escaped(self) -> None:
        self.escaped = True
        watched_changes[0] += self.watched


class Tensor(Operand):
    """A C-contiguous array on a device. An operator's results have the class of its first input."""

    __slots__ = (
        "__weakref__",
        "_array",
        "_base",
        "_ctx",
        "_link",
        "_offset",
        "_rewrites",
        "_storage",
        "type",
    )

    _ctx: Context

    def __init__(
        self, array: Array, ctx: Context, type: ArrayType | None = None, storage: Storage | None = None
    ) -> None:
        self._array = array
        self._ctx = ctx
        self.type = type or ArrayType(array.shape, array.dtype)
        self._storage = storage or Storage()
        self._link: Link | None = None
        # A view starts `_offset` elements into its storage. It must follow its `_base` on the tape
        # when the two disagree on the number of recorded in-place `_rewrites`.
        self._base: Tensor | None = None
        self._offset = 0
        self._rewrites = 0

    def _view(self, type: ArrayType, offset: int) -> Self:
        array = self._array
        if offset or type.size != array.size:
            array = array.reshape(-1)[offset : offset + type.size]
        view = self.__class__(array.reshape(type.shape), self._ctx, type, self._storage)
        view._base = base = self if self._base is None else self._base
        view._offset = self._offset + offset
        view._rewrites = base._rewrites
        return view

    def _alias(self, link: "Link | None" = None) -> Self:
        """The same memory, at another place on the tape or at none."""
        alias = self.__class__(self._array, self._ctx, self.type, self._storage)
        alias._link, alias._offset = link, self._offset
        return alias

    def _read(self) -> Array:
        """The values on the host, for Python to compute with. A trace then depends on them."""
        if state.trace is not None:
            state.trace.versions_read[self._storage] = self._storage.version
        return to_host(self._array)

    def _write(self, values: Array) -> None:
        """Overwrite the contents with a number or an array on the same device, unseen by the tape."""
        if self._ctx.is_host:
            self._array[...] = values
        else:
            with activated(self._ctx):
                self._array[...] = values
        self._storage.mark_written()
