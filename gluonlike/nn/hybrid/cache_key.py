"""What a captured graph may depend on in a call's arguments, as a hashable value."""

import io
import pickle
from collections.abc import Hashable
from typing import Any

from gluonlike.core.operand import Operand
from gluonlike.errors import TraceError
from gluonlike.nn.parameter import Parameter

_ATOMS = frozenset([type(None), bool, int, str, bytes])


def key_of(value: Any, arrays: dict[int, Any]) -> tuple[Any, ...]:
    """The key of `value`, shapes apart. Its arrays and symbols are added to `arrays`, by `id`."""
    kind = type(value)
    if isinstance(value, Operand):
        if id(value) in arrays:
            return kind, list(arrays).index(id(value))
        arrays[id(value)] = value
        if value._ctx is None:
            return (kind,)
        shape, dtype = value.type
        return kind, dtype, len(shape), value._ctx
    if kind in _ATOMS:
        return kind, value
    if isinstance(value, list | tuple):
        return kind, *[key_of(item, arrays) for item in value]
    if isinstance(value, dict):
        return kind, *[(key_of(name, arrays), key_of(item, arrays)) for name, item in value.items()]
    if kind is float:
        return kind, repr(value)  # The text tells -0.0 from 0.0, and makes NaN equal itself.
    if callable(value) and isinstance(value, Hashable):
        return kind, value
    return kind, _Snapshot(value).key


def arrays_hidden_in(value: Any) -> list[Operand]:
    """The arrays and symbols inside an object that is not a list, a tuple or a dict."""
    return [held for held in _Snapshot(value).held if isinstance(held, Operand)]


class Identity:
    """Equal only for the same object, which it keeps alive so that its address is not used again."""

    def __init__(self, target: object) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)


class _Snapshot(pickle.Pickler):
    """An object's present contents. The arrays, parameters and functions in it count by identity."""

    def __init__(self, value: Any) -> None:
        super().__init__(contents := io.BytesIO())
        self.held: list[Any] = []
        try:
            self.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, TraceError):
            self.key: Hashable = Identity(value)
        else:
            self.key = contents.getvalue(), *map(Identity, self.held)

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, Operand | Parameter) or callable(value):
            self.held.append(value)
            return len(self.held)
        return None
