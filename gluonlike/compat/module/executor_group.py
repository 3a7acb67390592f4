"""`Module._exec_group`, through which programs reach a module's own arrays, most often to clip gradients."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from gluonlike import nd
from gluonlike.compat.model import Arrays
from gluonlike.core.context import Context
from gluonlike.core.state import override
from gluonlike.core.tape import Leaf
from gluonlike.symbolic.monitoring import MonitorCallback

if TYPE_CHECKING:
    from gluonlike.compat.module.module import Module


class ExecutorGroup:
    """The `_arrays` lists have an entry for each name, which lists the array on each context.

    These are the arrays that the module uses, so a change in one counts. A fixed parameter's gradients are
    None.
    """

    def __init__(self, module: "Module") -> None:
        self._module, self.contexts, self.symbol = module, module._context, module.symbol
        self.execs = [DeviceExecutor(module, index) for index in range(len(self.contexts))]
        self.arg_names, self.aux_names = self.symbol.list_arguments(), self.symbol.list_auxiliary_states()
        self._versions: dict[Leaf, int] = {}
        self.note_gradients()

    @property
    def param_names(self) -> list[str]:
        return list(self._module._network.arguments)

    @property
    def batch_size(self) -> int:
        return self._module._bound().batch_size

    @property
    def param_arrays(self) -> list[Any]:
        return _by_name(self.param_names, [each.arg_dict for each in self.execs])

    @property
    def grad_arrays(self) -> list[Any]:
        return _by_name(self.param_names, [each.grad_dict for each in self.execs])

    @property
    def aux_arrays(self) -> list[Any]:
        return _by_name(self.aux_names, [each.aux_dict for each in self.execs])

    def install_monitor(self, mon: Any) -> None:
        for executor in self.execs:
            mon.install(executor)

    def note_gradients(self) -> None:
        """Call this when the module itself has written or used the gradients."""
        self._versions = {leaf: leaf.grad._storage.version for leaf in self._leaves()}

    def accept_written_gradients(self) -> None:
        """Have the next update use each gradient that the program wrote, with or without a backward pass."""
        for leaf in self._leaves():
            leaf.fresh |= leaf.grad._storage.version != self._versions.get(leaf, 0)

    def _leaves(self) -> list[Leaf]:
        arrays = (array for each in self._module._network.parameters.values() for array in each._data or ())
        return [array._link for array in arrays if isinstance(array._link, Leaf)]


class DeviceExecutor:
    """A module's arrays on one context, as an `Executor` shows them. Inputs are the latest batch's."""

    def __init__(self, module: "Module", index: int) -> None:
        self._module, self._index, self._symbol = module, index, module.symbol

    @property
    def arg_dict(self) -> Arrays:
        return self._arrays(self._symbol.list_arguments())

    @property
    def aux_dict(self) -> Arrays:
        return self._arrays(self._symbol.list_auxiliary_states())

    @property
    def grad_dict(self) -> dict[str, Any]:
        return {name: array.grad for name, array in self.arg_dict.items()}

    @property
    def arg_arrays(self) -> list[Any]:
        return _Fixed(map(self.arg_dict.get, self._symbol.list_arguments()))

    @property
    def grad_arrays(self) -> list[Any]:
        return _Fixed(map(self.grad_dict.get, self._symbol.list_arguments()))

    @property
    def aux_arrays(self) -> list[Any]:
        return _Fixed(self.aux_dict.values())

    @property
    def outputs(self) -> list[nd.NDArray]:
        return [parts[self._index] for parts in self._module.get_outputs(merge_multi_context=False)]

    @property
    def _ctx(self) -> Context:
        return self._module._context[self._index]

    def set_monitor_callback(
        self, callback: Callable[[bytes, Any], Any] | None, monitor_all: bool = False
    ) -> None:
        """As `Executor.set_monitor_callback`."""
        self._module._monitors[self._index] = MonitorCallback(callback, monitor_all) if callback else None

    def _arrays(self, names: Iterable[str]) -> Arrays:
        module = self._module
        module._require_params()
        parts = {name: each.list_data() for name, each in module._network.parameters.items()}
        parts |= module._bound().states | module._inputs
        return {name: parts[name][self._index] for name in names if name in parts}


class _Fixed(list[Any]):
    """A list whose arrays stay in it. Assigning to an entry copies into it, so that the module sees that."""

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, slice):
            for index, each in zip(range(len(self))[key], value, strict=True):
                self[index] = each
        elif value is not self[key]:
            with override(recording=False):
                self[key][:] = value


def _by_name(names: Iterable[str], by_context: list[dict[str, Any]]) -> list[Any]:
    return _Fixed(_Fixed(arrays[name] for arrays in by_context) for name in names)
