"""Key-value stores, which sum arrays over devices and ranks: MXNet's `mx.kv`."""

from gluonlike.training.kvstore.base import KVStoreBase
from gluonlike.training.kvstore.store import KVStore, create

__all__ = ["KVStore", "KVStoreBase", "create"]
