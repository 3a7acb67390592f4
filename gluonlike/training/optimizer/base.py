"""The base class of optimizers, and their registry."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from gluonlike import nd
from gluonlike.array.sparse import only_rows, read_rows, write_rows
from gluonlike.core.numpy_mode import users_code
from gluonlike.core.types import is_half
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.nn import Parameter
from gluonlike.training.defaults import chosen
from gluonlike.training.lr_scheduler import LRScheduler

Task: TypeAlias = tuple[Any, NDArray, NDArray, Any]
"""The arguments of one `update`: an index, its weight, its gradient and its state."""

OptimizerClass = TypeVar("OptimizerClass", bound="type[Optimizer]")

_WIDE_COPY = "float32 copy"
"""Under this key a 16-bit weight caches which float32 copy it was last rounded from."""


class Optimizer:
    """Updates weights in place. A subclass defines `update`, and `create_state` if it keeps any.

    `update` should call `_update_count(index)`, take its rates from `_get_lr(index)` and `_get_wd(index)`,
    and honour `rescale_grad` and `clip_gradient`. A `learning_rate` replaces the `base_lr` of
    `lr_scheduler`. With `multi_precision`, 16-bit weights are updated through a float32 copy.
    """

    opt_registry: ClassVar[dict[str, type["Optimizer"]]] = {}
    aggregate_num = 0
    """If a subclass makes this positive, its updates get lists of up to so many weights of one type."""
    _default_learning_rate: ClassVar[float] = 0.01
    _decaying: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[int, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Callable[[int], float] | None = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[int, Parameter] | None = None,
    ) -> None:
        self.rescale_grad = rescale_grad
        self.wd = wd
        self.clip_gradient = clip_gradient
        self.multi_precision = multi_precision
        learning_rate = chosen(learning_rate)
        self.lr = float(self._default_learning_rate) if learning_rate is None else learning_rate
        self.lr_scheduler = lr_scheduler
        lacks_rate = isinstance(lr_scheduler, LRScheduler) and not lr_scheduler.has_base_lr
        if lr_scheduler is not None and (learning_rate is not None or lacks_rate):
            lr_scheduler.base_lr = self.lr  # type: ignore[attr-defined]
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self.idx2name = dict(param_idx2name or {})
        self.param_dict = dict(param_dict or {})
        self._symbol_attributes = {} if sym is None else sym.attr_dict()
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: OptimizerClass) -> OptimizerClass:
        """Make an optimizer class available under its name in lower case. Works as a decorator."""
        if not (isinstance(klass, type) and issubclass(klass, Optimizer)):
            raise ArgumentError(f"register expects a subclass of Optimizer, but got {klass!r}.")
        Optimizer.opt_registry[klass.__name__.lower()] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """The registered optimizer of this name, in any case, made with these options."""
        if not isinstance(name, str) or name.lower() not in Optimizer.opt_registry:
            raise ArgumentError(f"Unknown optimizer {name!r}. Choose from {sorted(Optimizer.opt_registry)}.")
        return Optimizer.opt_registry[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The rate in force: the scheduler's, if there is one."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Use `lr` from now on. As in MXNet, this raises `UserWarning` if a scheduler sets the rate."""
        if self.lr_scheduler is not None:
            raise UserWarning("The optimizer's lr_scheduler sets the learning rate. Change its base_lr.")
        self.lr = lr

    def set_lr_scale(self, args_lrscale: Any) -> None:
        """Raises `DeprecationWarning`, as in MXNet."""
        raise DeprecationWarning("Call set_lr_mult in place of set_lr_scale.")

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Set factors on the learning rate, by index or name. A `Parameter` uses its own `lr_mult`."""
        self.lr_mult = self._from_symbol("__lr_mult__") | dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Set factors on weight decay, by index or name. A `Parameter` uses its own `wd_mult`.

        Of the names in `param_idx2name`, only those ending in `_weight` or `_gamma` decay by default.
        """
        exempt = {name: 0.0 for name in self.idx2name.values() if not name.endswith(self._decaying)}
        self.wd_mult: dict[Any, float] = exempt | self._from_symbol("__wd_mult__") | dict(args_wd_mult)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What to keep between updates of this weight: None, an array, or a tuple of arrays."""
        return None

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """`create_state`, preceded by a float32 copy of the weight if it needs one."""
        if not self._needs_wide_copy(weight):
            return users_code(self.create_state)(index, weight)
        wide = weight.astype(np.float32)
        return wide, users_code(self.create_state)(index, wide)

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update().")

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, with a state from `create_state_multi_precision`."""
        is_list = isinstance(weight, list | tuple)
        if not self._needs_wide_copy(weight[0] if is_list else weight):
            users_code(self.update)(index, weight, grad, state)
            return
        if is_list:
            for task in zip(index, weight, grad, state, strict=True):
                Optimizer.update_multi_precision(self, *task)
            return
        wide, own_state = state
        if (rows := self._changed_rows(index, wide, grad)) is not None:
            with only_rows([wide, weight], rows) as (wide_rows, weight_rows):
                _follow(wide_rows, weight_rows)
        elif weight._storage.cache().get(_WIDE_COPY) != _stamp(wide):
            _follow(wide, weight)
        users_code(self.update)(index, wide, grad.astype(np.float32), own_state)
        if rows is None:
            weight[:] = wide
            weight._storage.cache()[_WIDE_COPY] = _stamp(wide)
        else:
            write_rows(weight, read_rows(wide, rows))

    def _changed_rows(self, index: Any, weight: NDArray, grad: NDArray) -> NDArray | None:
        """The only rows that an update with this gradient changes, or None if it may change any."""
        return None

    def _update_all(self, tasks: Sequence[Task]) -> None:
        if self.aggregate_num < 1:
            for task in tasks:
                self.update_multi_precision(*task)
            return
        for kind in dict.fromkeys((task[1].dtype, task[1].context) for task in tasks):
            alike = [task for task in tasks if (task[1].dtype, task[1].context) == kind]
            for start in range(0, len(alike), self.aggregate_num):
                self.update_multi_precision(
                    *map(list, zip(*alike[start : start + self.aggregate_num], strict=True))
                )

    def _needs_wide_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and is_half(weight.type.dtype)

    def _update_count(self, index: Any) -> None:
        """Count an update of one index, or of each in a list."""
        counts, highest = self._index_update_count, self.num_update
        for each in index if isinstance(index, list | tuple) else (index,):
            counts[each] = count = counts.get(each, self.begin_num_update) + 1
            if count > highest:
                highest = count
        self.num_update = highest

    def _get_lrs(self, indices: Sequence[Any]) -> list[float]:
        rate, known = self.learning_rate, self.param_dict
        return [
            rate * (known[index].lr_mult if index in known else self._factor(self.lr_mult, index))
            for index in indices
        ]

    def _get_wds(self, indices: Sequence[Any]) -> list[float]:
        decay, known = self.wd, self.param_dict
        return [
            decay * (known[index].wd_mult if index in known else self._factor(self.wd_mult, index))
            for index in indices
        ]

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds([index])[0]

    def _factor(self, factors: Mapping[Any, float], index: Any) -> float:
        return factors.get(index, factors.get(self.idx2name.get(index), 1.0))

    def _from_symbol(self, key: str) -> dict[Any, float]:
        return {name: float(found[key]) for name, found in self._symbol_attributes.items() if key in found}


def _follow(wide: NDArray, weight: NDArray) -> None:
    """Take over what was written to `weight`. Where the two still agree, the extra digits stay."""
    is_same = (wide.astype(weight.dtype) == weight).astype(wide.dtype)
    wide[:] = nd.where(is_same, wide, weight.astype(wide.dtype))


def _stamp(array: NDArray) -> tuple[object, int]:
    return array._storage, array._storage.version


register = Optimizer.register
create = Optimizer.create_optimizer
