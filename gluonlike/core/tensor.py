"""Arrays that hold values."""

import weakref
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


class Kept:
    """What recordings hold of one version of some memory: a `copy`, once a write has replaced it."""

    copy: Array | None = None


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
    is_parameter = False
    copied_on_write: Array | None = None
    """This memory, if a forward pass may write to it after using it, as it may to a parameter."""
    _kept: "weakref.ref[Kept] | None" = None

    def keep(self) -> Kept | None:
        """Note a use that backward may read. While the result lives, `preserve` may copy the memory to it."""
        self.saved = True
        if self.copied_on_write is None:
            return None
        if self._kept is None or (kept := self._kept()) is None:
            self._kept = weakref.ref(kept := Kept())
        return kept

    def preserve(self) -> None:
        """Call this before a write. It copies nothing once backward has freed the recordings."""
        if self.copied_on_write is None or self._kept is None:
            return
        if (kept := self._kept()) and kept.copy is None:
            kept.copy = self.copied_on_write.copy()

    def mark_written(self) -> None:
        """Call this after the write: until it ends, another thread may cache what it makes of a mixture."""
        self.version += 1
        self.derived = self._kept = None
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
    """A C-contiguous array on a device. An operator's results have its first input's plain class."""

    __slots__ = (
        "__weakref__",
        "_array",
        "_base",
        "_ctx",
        "_link",
        "_offset",
        "_original",
        "_rewrites",
        "_storage",
        "_twin",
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
        # The twin of an array is that array in the other class, `np` or `nd`.
        self._original: Tensor | None = None
        self._twin: weakref.ref[Tensor] | None = None

    @property
    def _on_tape(self) -> "Tensor":
        """The array that holds this one's link and base. A twin has none of its own."""
        return self if self._original is None else self._original

    def _view(self, type: ArrayType, offset: int) -> Self:
        array = self._array
        if offset or type.size != array.size:
            array = array.reshape(-1)[offset : offset + type.size]
        view: Self = self._plain_class(array.reshape(type.shape), self._ctx, type, self._storage)
        whole = self._on_tape
        view._base = base = whole if whole._base is None else whole._base
        view._offset = self._offset + offset
        view._rewrites = base._rewrites
        return view

    def _alias(self, link: "Link | None" = None) -> Self:
        """The same memory, at another place on the tape or at none."""
        alias: Self = self._plain_class(self._array, self._ctx, self.type, self._storage)
        alias._link, alias._offset = link, self._offset
        return alias

    def _as_class(self, kind: Any) -> Any:
        if self._original is not None:
            return self._original
        if self._twin is None or (twin := self._twin()) is None:
            twin = kind(self._array, self._ctx, self.type, self._storage)
            twin._original, twin._offset, self._twin = self, self._offset, weakref.ref(twin)
        return twin

    def _copy_on_write(self) -> None:
        """Have a write leave the present values to the recordings that use them."""
        whole = self._on_tape if self._on_tape._base is None else self._on_tape._base
        if self._storage.copied_on_write is None and not whole._offset:
            self._storage.copied_on_write = whole._array

    def _as_kept(self, kept: Kept | None) -> Self | None:
        """This array as it was before it was overwritten, if that was preserved."""
        if kept is None or kept.copy is None or kept.copy.size < self._offset + self.type.size:
            return None
        values = kept.copy.reshape(-1)[self._offset : self._offset + self.type.size]
        earlier: Self = self._plain_class(values.reshape(self.type.shape), self._ctx, self.type)
        return earlier

    def _read(self) -> Array:
        """The values on the host, for Python to compute with. A trace then depends on them."""
        if state.trace is not None:
            state.trace.versions_read[self._storage] = self._storage.version
        return to_host(self._array)

    def _write(self, values: Array) -> None:
        """Overwrite the contents with a number or an array on the same device, unseen by the tape."""
        if self._ctx.is_host:
            self._storage.preserve()
            self._array[...] = values
        else:
            with activated(self._ctx):
                self._storage.preserve()
                self._array[...] = values
        self._storage.mark_written()
