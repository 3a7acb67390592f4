"""Key-value stores, which sum arrays over devices and ranks: MXNet's `mx.kv`."""

from gluonlike.support.aliases import alias_submodules as _alias_submodules
from gluonlike.training.kvstore.base import KVStoreBase
from gluonlike.training.kvstore.store import KVStore, create

__all__ = ["KVStore", "KVStoreBase", "create"]

_alias_submodules(__name__, "kvstore")
