"""A chain of modules."""

import collections
import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from gluonlike import nd
from gluonlike.compat.io import DataDesc
from gluonlike.compat.model import Arrays
from gluonlike.compat.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule
from gluonlike.errors import ArgumentError, MXNetError


class _Stage(NamedTuple):
    module: Any
    take_labels: bool
    auto_wiring: bool


class SequentialModule(BaseModule):
    """Each module's outputs are the data of the next. Each keeps its own parameters."""

    META_TAKE_LABELS = "take_labels"
    META_AUTO_WIRING = "auto_wiring"

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._stages: list[_Stage] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, *, take_labels: bool = False, auto_wiring: bool = False) -> Self:
        """Append a module, and return the chain.

        With `take_labels` it gets the batch's labels. With `auto_wiring` it takes its data by position.
        Otherwise its `data_names` must be the `output_names` of the module before.
        """
        self._stages.append(_Stage(module, take_labels, auto_wiring))
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._stages else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._stages else []

    @property
    def data_shapes(self) -> Any:
        return self._bound()[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._bound()[-1].output_shapes

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Bind each module to the shapes that the one before gives."""
        if self.binded and not force_rebind:
            self.logger.warning(
                "The module is bound already, so bind() does nothing. Pass force_rebind=True."
            )
            return
        if not self._stages:
            raise ArgumentError("The SequentialModule is empty. Call add() first.")
        if shared_module is not None:
            raise ArgumentError("A SequentialModule takes no shared_module. Add the same modules to both.")
        for position, (module, take_labels, auto_wiring) in enumerate(self._stages):
            if auto_wiring:
                data_shapes = _renamed(data_shapes, module.data_names)
            module.bind(
                data_shapes=data_shapes,
                label_shapes=label_shapes if take_labels else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and position > 0),
                force_rebind=force_rebind or module.binded,
                grad_req=grad_req,
            )
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if any(stage.take_labels for stage in self._stages) else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, nd.NDArray] | None = None,
        aux_params: Mapping[str, nd.NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """`init_params` of each module. No two may have a parameter of the same name."""
        if self.params_initialized and not force_init:
            warnings.warn("The parameters have values, and keep them. Pass force_init=True.", stacklevel=2)
            return
        for module in self._bound():
            if force_init or not module.params_initialized:
                module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, True)
        names = collections.Counter(
            name for each in self._modules for kind in each.get_params() for name in kind
        )
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ArgumentError(f"Two of the modules have {', '.join(repeated[:10])}. Rename one's layers.")
        self.params_initialized = True
        if not allow_extra and (extra := {*(arg_params or ()), *(aux_params or ())} - names.keys()):
            self.logger.warning("The modules have no use for %s.", ", ".join(sorted(extra)))

    def get_params(self) -> tuple[Arrays, Arrays]:
        """The arguments and the auxiliary states of all the modules."""
        arg_params: Arrays = {}
        aux_params: Arrays = {}
        for arguments, states in (module.get_params() for module in self._modules):
            arg_params |= arguments
            aux_params |= states
        return arg_params, aux_params

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """`init_optimizer` of each module. As in MXNet, they all share an optimizer that is an object."""
        if self.optimizer_initialized and not force_init:
            self.logger.warning("The module has an optimizer, and keeps it. Pass force_init=True.")
            return
        for module in self._bound():
            module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._bound()
        for position, (module, take_labels, _) in enumerate(self._stages):
            batch = copy.copy(data_batch)
            if position:
                data = self._modules[position - 1].get_outputs()
                shapes = zip(module.data_shapes, data, strict=True)
                batch.data, batch.provide_data = data, [(each[0], array.shape) for each, array in shapes]
            if not take_labels:
                batch.label = batch.provide_label = None
            module.forward(batch, is_train=is_train)

    def backward(self, out_grads: Any = None) -> None:
        first, *later = self._bound()
        for module in reversed(later):
            module.backward(out_grads=out_grads)
            out_grads = module.get_input_grads()
        first.backward(out_grads=out_grads)

    def update(self) -> None:
        for module in self._bound():
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        """The outputs of the last module."""
        return self._bound()[-1].get_outputs(merge_multi_context=merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        """The gradients of the first module's data."""
        return self._bound()[0].get_input_grads(merge_multi_context=merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Sequence[Any] | None, pre_sliced: bool = False) -> None:
        """Add the outputs of each module that takes labels to a metric."""
        for stage in self._stages:
            if stage.take_labels:
                stage.module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        """Have a `Monitor` watch every module."""
        for module in self._bound():
            module.install_monitor(mon)

    @property
    def _modules(self) -> list[Any]:
        return [stage.module for stage in self._stages]

    def _bound(self) -> list[Any]:
        if not self.binded:
            raise MXNetError("The module does not know its inputs' shapes yet. Call bind() first.")
        return self._modules


def _renamed(shapes: Sequence[Any], names: Sequence[str]) -> list[Any]:
    if len(shapes) != len(names):
        raise ArgumentError(f"Cannot wire {[each[0] for each in shapes]} to the data_names {list(names)}.")
    return [
        DataDesc(name, each.shape, each.dtype, each.layout) if isinstance(each, DataDesc) else (name, each[1])
        for name, each in zip(names, shapes, strict=True)
    ]
