"""The built-in stores."""

import numbers
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gluonlike import distributed, nd
from gluonlike.array.sparse import RowSparseNDArray, distinct_rows, read_rows
from gluonlike.core.context import Context
from gluonlike.core.dispatch import as_list
from gluonlike.core.state import override
from gluonlike.distributed.arrays import broadcast_over, sum_over
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.support.files import StrPath, atomic_write, settled
from gluonlike.training.kvstore.base import KVStoreBase
from gluonlike.training.optimizer import Optimizer, Updater

Key: TypeAlias = int | str


def _by_key(user: str, keys: Any, values: Any) -> dict[Key, list[NDArray]]:
    """The arrays for each key. A key that is listed twice gets the arrays of both places."""
    if not isinstance(keys, list | tuple):
        keys, values = [keys], [values]
    elif not isinstance(values, list | tuple) or len(values) != len(keys):
        count = len(as_list(values))
        raise ArgumentError(
            f"{user} expects a list with an item for each of {len(keys)} keys, but got {count}."
        )
    found: dict[Key, list[NDArray]] = {}
    for key, value in zip(keys, values, strict=True):
        if not isinstance(key, str | numbers.Integral):
            raise ArgumentError(f"{user} expects keys that are integers or strings, but got {key!r}.")
        for array in as_list(value) or [value]:
            if not isinstance(array, NDArray):
                raise ArgumentError(f"{user} expects arrays for key {key!r}, but got {type(array).__name__}.")
            found.setdefault(key if isinstance(key, str) else int(key), []).append(array)
    return found


_IN_ONE_PROCESS = (
    "local",
    "device",
    "nccl",
    "local_allreduce_cpu",
    "local_allreduce_device",
    "local_update_cpu",
)
_ACROSS_RANKS = ("dist_sync", "dist_device_sync", "dist_sync_device", "dist")


def create(name: str = "local") -> KVStoreBase:
    """A registered or built-in store. Those whose names begin with "dist" join the ranks of the job."""
    if isinstance(name, str) and name.lower() in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry[name.lower()]()
    return KVStore(name)


def as_store(kvstore: str | KVStoreBase) -> KVStoreBase:
    return kvstore if isinstance(kvstore, KVStoreBase) else create(kvstore)


def refuse_compression(compression_params: Mapping[str, Any] | None) -> None:
    if compression_params and compression_params.get("type") != "none":
        raise ArgumentError("gluonlike does not compress gradients. Leave out compression_params.")


class KVStore(KVStoreBase):
    """Arrays by key. Each call takes a key or a list of them, and for each an array or a list of them.

    There are no servers: every rank holds all arrays and applies the same updates. So all ranks must
    `init` and `push` together, and any may pull alone. Calls run in order, whatever their `priority`.
    """

    def __init__(self, name: str = "local") -> None:
        self._type = name.lower() if isinstance(name, str) else name
        if self._type not in _IN_ONE_PROCESS + _ACROSS_RANKS:
            known = [*_IN_ONE_PROCESS[:3], *_ACROSS_RANKS[:2], *self.kv_registry]
            raise ArgumentError(f"There is no kvstore {name!r}. Choose from {', '.join(known)}.")
        self._group = distributed.init() if self._type in _ACROSS_RANKS else distributed.Group()
        self._arrays: dict[Key, NDArray] = {}
        self._updater: Callable[[Key, NDArray, NDArray], None] | None = None

    @property
    def type(self) -> str:
        return self._type

    @property
    def rank(self) -> int:
        return self._group.rank

    @property
    def num_workers(self) -> int:
        return self._group.size

    def init(self, key: Any, value: Any) -> None:
        """Store a copy of rank 0's `value` under a new key."""
        given = _by_key("init", key, value)
        for each, arrays in given.items():
            if each in self._arrays or len(arrays) > 1:
                raise ArgumentError(f"Key {each!r} can be initialized only once, and with one array.")
        with override(recording=False):
            copies = {each: array.copy() for each, (array,) in given.items()}
        self._group.agree("initializing keys", [f"key {each!r}" for each in copies])
        broadcast_over(self._group, list(copies.values()), "initializing keys")
        self._arrays |= copies

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum `value` over its list and the ranks. The sum goes to the optimizer, or else is stored."""
        given = self._matching("push", key, value)
        with override(recording=False):
            totals = {each: _total(arrays, self._arrays[each].context) for each, arrays in given.items()}
            self._group.agree("pushing keys", [f"key {each!r}" for each in totals])
            sum_over(self._group, list(totals.values()), "pushing keys")
            for each, total in totals.items():
                if self._updater is None:
                    total.copyto(self._arrays[each])
                else:
                    self._updater(each, total, self._arrays[each])

    def pull(self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True) -> None:
        """Copy the stored array into `out`. With `ignore_sparse`, a sparse `out` is left as it is."""
        with override(recording=False):
            for each, targets in self._matching("pull", key, out).items():
                for target in targets:
                    if ignore_sparse and target._is_sparse:
                        warnings.warn(
                            f"pull skips the sparse out of key {each!r}. Use row_sparse_pull, or pass "
                            "ignore_sparse=False.",
                            stacklevel=2,
                        )
                    else:
                        self._arrays[each].copyto(target)

    def row_sparse_pull(self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None) -> None:
        """Have the row-sparse `out` store just the rows that `row_ids` name, in any shape and with repeats.

        There is one array of ids for all, one for each key, or one for each array of `out`.
        """
        given = self._matching("row_sparse_pull", key, out)
        is_for_all = isinstance(row_ids, NDArray)
        wanted = {each: [row_ids] for each in given} if is_for_all else _by_key("row_ids", key, row_ids)
        copies: list[tuple[NDArray, NDArray]] = []
        for each, targets in given.items():
            stored, ids = self._arrays[each], wanted[each]
            if stored.stype == "csr" or not all(isinstance(target, RowSparseNDArray) for target in targets):
                raise ArgumentError(
                    f"row_sparse_pull copies from a dense or row_sparse key {each!r} to row_sparse arrays."
                )
            if len(ids) not in (1, len(targets)):
                raise ArgumentError(
                    f"Key {each!r} has {len(targets)} arrays in out, but {len(ids)} in row_ids."
                )
            sources = [read_rows(stored, distinct_rows(some, len(stored))) for some in ids]
            copies += zip(sources * (len(targets) // len(ids)), targets, strict=True)
        with override(recording=False):
            for source, target in copies:
                source.copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, and then `pull` into `out`, or else into `value`."""
        out = value if out is None else out
        self._matching("pushpull", key, out)
        self.push(key, value)
        self.pull(key, out, ignore_sparse=False)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, and then `pull` into `out`."""
        self.init(key, value)
        self.pull(key, out, ignore_sparse=False)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise ArgumentError(f"set_optimizer expects an Optimizer, but got {optimizer!r}.")
        self._set_updater(Updater(optimizer))

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """Only the type "none" is accepted."""
        refuse_compression(compression_params)

    def save_optimizer_states(self, fname: StrPath, dump_optimizer: bool = False) -> None:
        states = self._optimizer_updater().get_states(dump_optimizer)
        with atomic_write(fname) as file:
            file.write(states)

    def load_optimizer_states(self, fname: StrPath) -> None:
        self._optimizer_updater().set_states(Path(settled(fname)).read_bytes())

    def _set_updater(self, updater: Callable[[Key, NDArray, NDArray], None]) -> None:
        """Have each push call `updater(key, total, stored)`. MXNet's tutorials use this name."""
        self._updater = updater

    def _barrier(self) -> None:
        self._group.agree("waiting at a barrier")

    def _optimizer_updater(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise ArgumentError("This store has no optimizer, and so no states. Call set_optimizer() first.")
        return self._updater

    def _matching(self, user: str, key: Any, value: Any) -> dict[Key, list[NDArray]]:
        """`_by_key`, once all arrays are known to fit the stored ones."""
        given = _by_key(user, key, value)
        for each, arrays in given.items():
            if (stored := self._arrays.get(each)) is None:
                raise ArgumentError(f"{user} got the unknown key {each!r}. Call init() for it first.")
            for array in arrays:
                if array.shape != stored.shape:
                    raise ShapeError(f"Key {each!r} has shape {stored.shape}, but {user} got {array.shape}.")
                if user == "push" and array.dtype != stored.dtype:
                    raise DTypeError(f"Key {each!r} is {stored.type.dtype}, but push got {array.type.dtype}.")
        return given


def _total(arrays: Sequence[NDArray], ctx: Context) -> Any:
    """The sum, as a new array on `ctx`. That of sparse arrays is sparse."""
    return (
        arrays[0].copyto(ctx)
        if len(arrays) == 1
        else nd.add_n(*(array.as_in_context(ctx) for array in arrays))
    )
