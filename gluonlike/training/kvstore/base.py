"""What a trainer needs of a store, and the registry of users' own."""

from typing import Any, ClassVar, NoReturn, TypeVar

from gluonlike.errors import ArgumentError
from gluonlike.support.files import StrPath
from gluonlike.training.optimizer import Optimizer

StoreClass = TypeVar("StoreClass", bound="type[KVStoreBase]")


class KVStoreBase:
    """A subclass defines `broadcast` and `pushpull`, and `rank` and `num_workers` if it spans processes.

    One that can apply an optimizer says so in `is_capable`, and defines the three methods for that.
    """

    OPTIMIZER: ClassVar[str] = "optimizer"
    kv_registry: ClassVar[dict[str, "type[KVStoreBase]"]] = {}

    @staticmethod
    def register(klass: StoreClass) -> StoreClass:
        """Make a class available to `create` under its name, in any case. Works as a decorator."""
        if not (isinstance(klass, type) and issubclass(klass, KVStoreBase)):
            raise ArgumentError(f"register expects a subclass of KVStoreBase, but got {klass!r}.")
        KVStoreBase.kv_registry[klass.__name__.lower()] = klass
        return klass

    @property
    def type(self) -> str:
        return self.__class__.__name__.lower()

    @property
    def rank(self) -> int:
        return 0

    @property
    def num_workers(self) -> int:
        return 1

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Write rank 0's `value` into `out`, an array or a list of them, on every rank."""
        self._lacks("broadcast")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Write the sum of every rank's `value`, an array or a list, into `out` or else back into `value`."""
        self._lacks("pushpull")

    def is_capable(self, capability: str) -> bool:
        """Whether this store has a capability. The only one is `OPTIMIZER`."""
        if capability.lower() != self.OPTIMIZER:
            raise ArgumentError(f"Unknown capability {capability!r}. The only one is {self.OPTIMIZER!r}.")
        return self.__class__.set_optimizer is not KVStoreBase.set_optimizer

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """From now on, take what is pushed for a gradient, and update the stored array with it."""
        self._lacks("set_optimizer")

    def save_optimizer_states(self, fname: StrPath, dump_optimizer: bool = False) -> None:
        """Write the optimizer's states, and with `dump_optimizer` its options too."""
        self._lacks("save_optimizer_states")

    def load_optimizer_states(self, fname: StrPath) -> None:
        """Continue from `save_optimizer_states`."""
        self._lacks("load_optimizer_states")

    def _lacks(self, method: str) -> NoReturn:
        raise NotImplementedError(f"{self.__class__.__name__} must define {method}().")
