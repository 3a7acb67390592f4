"""Applying an optimizer to bare arrays, without parameters or a trainer."""

from typing import Any

from gluonlike.core.context import Context
from gluonlike.core.state import override
from gluonlike.core.tree import map_arrays
from gluonlike.nd import NDArray
from gluonlike.training import mxnet_states
from gluonlike.training.archive import ArchiveFormat
from gluonlike.training.optimizer import description
from gluonlike.training.optimizer.base import Optimizer, create

_STATES = ArchiveFormat("updater states", version=1)


class Updater:
    """Keeps an optimizer's state for each index. `updater(index, grad, weight)` changes the weight."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        self.states_synced: dict[Any, bool] = {}
        """Whether each state is known to be on its weight's context."""

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Update one weight, or each of a list from lists of indices and gradients."""
        columns = (index, grad, weight) if isinstance(index, list | tuple) else ([index], [grad], [weight])
        with override(recording=False):
            tasks = []
            for key, gradient, array in zip(*columns, strict=True):
                name = key.decode() if isinstance(key, bytes) else key
                tasks.append((name, array, gradient, self._state_for(name, array)))
            self.optimizer._update_all(tasks)

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """`state` with its arrays on `context`."""
        return map_arrays(lambda array: array.as_in_context(context), state)

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states and update counts as bytes. `dump_optimizer` adds the options and the schedule."""
        counts = {"updates": self.optimizer._index_update_count, "num_update": self.optimizer.num_update}
        options = description.describe(self.optimizer) if dump_optimizer else {}
        return _STATES.dumps({"states": self.states, **counts, **options})

    def set_states(self, states: bytes) -> None:
        """Continue from `get_states`, gluonlike's or MXNet's. A dumped optimizer replaces the present one."""
        if mxnet_states.is_pickle(states):
            saved = mxnet_states.loads(states, "the given states", self.optimizer)
        else:
            saved = _STATES.loads(states, "the given states")
        optimizer = self.optimizer
        if "optimizer" in saved:
            if (kind := saved["optimizer"]["class"]) != type(optimizer).__name__:
                optimizer = create(kind, param_dict=optimizer.param_dict)
                optimizer.lr_scheduler = self.optimizer.lr_scheduler
            description.adopt(optimizer, saved)
        optimizer._index_update_count = saved.get("updates", optimizer._index_update_count)
        optimizer.num_update = saved.get("num_update", optimizer.num_update)
        self.optimizer, self.states = optimizer, saved["states"]
        if saved.get("is_old"):
            mxnet_states.rescale_old_velocities(optimizer, self.states)
        self.states_synced = dict.fromkeys(self.states, False)

    def _state_for(self, index: Any, weight: NDArray) -> Any:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state_multi_precision(index, weight)
        elif not self.states_synced.get(index):
            self.states[index] = self.sync_state_context(self.states[index], weight.context)
        self.states_synced[index] = True
        return self.states[index]


def get_updater(optimizer: Optimizer) -> Updater:
    """An `Updater` for this optimizer."""
    return Updater(optimizer)
