"""Inputs that stay the same arrays from call to call, such as a model's hundreds of parameters."""

from collections.abc import Sequence

from gluonlike.core.tensor import Tensor, watched_changes


class StaticInputs:
    """Gathering what a call needs of them once saves visiting each, which mostly misses the cache."""

    def __init__(self, tensors: Sequence[Tensor] = ()) -> None:
        self.tensors = list(tensors)
        self.arrays = [tensor._array for tensor in tensors]
        self.types = frozenset(enumerate(tensor.type for tensor in tensors))  # It remembers its hash.
        self._versions: list[int] = []
        self._checked_at = -1

    def version(self) -> object:
        """The same object for as long as the contents of all the arrays are known to be the same."""
        if self._checked_at != (now := watched_changes[0]):
            storages = [tensor._storage for tensor in self.tensors]
            for storage in storages:
                storage.watched = True
            if any(storage.escaped for storage in storages):
                return object()
            if (versions := [storage.version for storage in storages]) != self._versions:
                self._versions = versions
            self._checked_at = now
        return self._versions
