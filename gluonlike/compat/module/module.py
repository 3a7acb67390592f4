"""A module for one symbol."""

import logging
import warnings
from collections.abc import Container, Mapping, Sequence
from typing import Any, Self

from gluonlike import nd, sym
from gluonlike.compat import model
from gluonlike.compat.io import DataDesc
from gluonlike.compat.model import Arrays
from gluonlike.compat.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule
from gluonlike.compat.module.executor_group import ExecutorGroup
from gluonlike.compat.module.feeding import Feeder, Parts, batch_axis
from gluonlike.compat.module.labels import head_labels
from gluonlike.compat.module.network import Network
from gluonlike.compat.module.optimizing import new_trainer, resume
from gluonlike.core.dispatch import as_list
from gluonlike.core.state import override
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, AutogradError, MXNetError
from gluonlike.formats.model_files import ArrayFormat, arrays_path, states_path
from gluonlike.nn.parameter import Contexts, as_contexts
from gluonlike.nn.symbol_block import is_frozen
from gluonlike.support.checks import as_strings
from gluonlike.support.files import StrPath, save_together
from gluonlike.symbolic.executor import backward_from, gradient_requests
from gluonlike.symbolic.monitoring import MonitorCallback
from gluonlike.training import Trainer
from gluonlike.training import optimizer as optimizers

_DEFAULT_LABELS = ("softmax_label",)


class Module(BaseModule):
    """Trains and runs a symbol. Its variables are parameters, apart from the data, labels and states.

    Each batch may have its own shape. With several contexts, batches are divided in proportion to
    `work_load_list`. Each context runs the whole graph, so `group2ctxs` is not needed.
    """

    def __init__(
        self,
        symbol: sym.Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = _DEFAULT_LABELS,
        logger: Any = logging,
        context: Contexts = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(logger)
        if not isinstance(symbol, sym.Symbol):
            raise TypeError(f"Module expects a symbol, but got {type(symbol).__name__}.")
        self._symbol, self._compression_params = symbol, compression_params
        self._data_names = _arguments_named(symbol, "data_names", data_names)
        self._state_names = _arguments_named(symbol, "state_names", state_names)
        self._fixed_param_names = _arguments_named(symbol, "fixed_param_names", fixed_param_names)
        self._label_names = as_strings(label_names)
        self._context = as_contexts(context)
        self._work_load_list = list(work_load_list or [1] * len(self._context))
        if len(self._work_load_list) != len(self._context):
            raise ArgumentError(f"work_load_list needs one number for each of {self._context}.")
        self._network = self._new_network(None)
        self._feeder: Feeder | None = None
        self._trainer: Trainer | None = None
        self._states_to_load: str | None = None
        self._inputs: dict[str, Parts] = {}
        self._outputs: list[Parts] = []
        self._is_recorded = False
        self._monitors: list[MonitorCallback | None] = [None] * len(self._context)
        self._group: ExecutorGroup | None = None

    @classmethod
    def load(cls, prefix: StrPath, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> Self:
        """The module in a checkpoint, ready for `forward`. The keywords are the constructor's."""
        symbol, arg_params, aux_params = model.load_checkpoint(prefix, epoch)
        module = cls(symbol, **kwargs)
        values = module._network.initial_values(None, arg_params, aux_params, allow_missing=False)
        module._network.assign(values, f"'{arrays_path(prefix, epoch)}'", dtype_source="saved")
        module.params_initialized = True
        if load_optimizer_states:
            module._states_to_load = states_path(prefix, epoch)
        return module

    def save_checkpoint(
        self,
        prefix: StrPath,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
        *,
        format: ArrayFormat = "params",
    ) -> None:
        """Write `prefix-symbol.json`, `prefix-0003.params` for epoch 3, and if asked `prefix-0003.states`."""
        with save_together():
            arrays = self.get_params()
            model.save_checkpoint(prefix, epoch, self._symbol, *arrays, remove_amp_cast, format=format)
            if save_optimizer_states:
                self.save_optimizer_states(states_path(prefix, epoch))

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return list(self._symbol.list_outputs())

    @property
    def data_shapes(self) -> list[DataDesc]:
        return self._bound().data

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        return self._bound().labels or None

    @property
    def output_shapes(self) -> list[tuple[str, Shape]]:
        given = self._bound().types()
        _, types = self._network_for(given).infer(given)
        return [
            (name, type.shape if type else ()) for name, type in zip(self.output_names, types, strict=True)
        ]

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: "Module | None" = None,
        grad_req: Any = "write",
    ) -> None:
        """Infer the parameters' shapes from those of a batch. `shared_module` lends its parameters."""
        if self.binded and not force_rebind:
            self.logger.warning(
                "The module is bound already, so bind() does nothing. Pass force_rebind=True."
            )
            return
        network = self._network if shared_module is None else self._new_network(shared_module._network)
        feeder = self._new_feeder(network, data_shapes, label_shapes)
        names = self._symbol.list_arguments()
        requests = dict(zip(names, gradient_requests(names, grad_req), strict=True))
        frozen = {node.name: "null" for node in self._symbol._variables() if is_frozen(node.annotations)}
        if isinstance(grad_req, Mapping):  # Unlike an executor, a module trains what the dict leaves out.
            requests = dict.fromkeys(names, "write") | frozen | dict(grad_req)
        elif isinstance(grad_req, str):
            requests |= frozen
        network.settle(network.infer(feeder.types())[0])
        for name in network.arguments:
            is_trained = for_training and name not in self._fixed_param_names
            if is_trained or shared_module is None or name not in shared_module._network.parameters:
                network.parameters[name].grad_req = requests[name] if is_trained else "null"
        self._network, self._feeder, self._outputs, self._is_recorded = network, feeder, [], False
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad
        if shared_module is not None:
            self.params_initialized = shared_module.params_initialized
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Change `data_shapes` and `output_shapes`. `forward` does so itself."""
        self._bound()
        feeder = self._new_feeder(self._network, data_shapes, label_shapes)
        self._network.infer(feeder.types())
        self._feeder = feeder

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, nd.NDArray] | None = None,
        aux_params: Mapping[str, nd.NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Take the given values, and initialize the rest. A variable's own `init` beats `initializer`.

        Arrays without a variable are left out, with a warning in the log unless `allow_extra` is set.
        """
        if self.params_initialized and not force_init:
            warnings.warn("The parameters have values, and keep them. Pass force_init=True.", stacklevel=2)
            return
        values = self._network.initial_values(initializer, arg_params, aux_params, allow_missing)
        self._network.assign(values, "the given parameters", "current" if self.binded else "saved")
        self.params_initialized = True
        extra = {*(arg_params or ()), *(aux_params or ())} - {*values, *self._network.inputs}
        if extra and not allow_extra:
            self.logger.warning("The symbol has no use for %s.", ", ".join(sorted(extra)))

    def get_params(self) -> tuple[Arrays, Arrays]:
        """Copies of the arguments and of the auxiliary states, by name."""
        self._require_params()
        return self._network.values()

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Prepare for `update`. An optimizer given by name divides gradients by all ranks' batch size."""
        batch_size = self._bound().batch_size
        self._require_params()
        if self.optimizer_initialized and not force_init:
            self.logger.warning("The module has an optimizer, and keeps it. Pass force_init=True.")
            return
        trainer = new_trainer(
            self._symbol,
            self._network,
            batch_size,
            kvstore,
            optimizer,
            optimizer_params,
            self._compression_params,
        )
        if self._states_to_load is not None:
            resume(trainer, self._states_to_load)
        self._trainer, self._states_to_load, self.optimizer_initialized = trainer, None, True

    def borrow_optimizer(self, shared_module: "Module") -> None:
        """Update with the optimizer of the module whose parameters this one shares."""
        trainer = shared_module._trainer_or_raise()
        shared = set(shared_module._network.parameters.values())
        if own := [name for name, each in self._network.parameters.items() if each not in shared]:
            raise ArgumentError(
                f"The shared module lacks {', '.join(own)}, so its optimizer cannot update them."
            )
        self._trainer, self.optimizer_initialized = trainer, True

    def save_optimizer_states(self, fname: StrPath) -> None:
        """Write the optimizer's states, as `Trainer.save_states` does."""
        self._trainer_or_raise().save_states(fname)

    def load_optimizer_states(self, fname: StrPath) -> None:
        """Continue from saved states and counts of updates, with the options that the optimizer has now."""
        resume(self._trainer_or_raise(), fname)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs for a batch of any shape. A module that is not bound predicts."""
        self._require_params()
        data, labels = data_batch.data, getattr(data_batch, "label", None) or []
        if self._feeder is None:
            described = getattr(data_batch, "provide_data", None)
            shapes = [(name, array.shape) for name, array in zip(self._data_names, data, strict=False)]
            self._feeder = self._new_feeder(self._network, described or shapes, None)
        is_train = bool(self.for_training if is_train is None else is_train)
        self._outputs, self._is_recorded = [], False
        with override(recording=False):
            self._inputs = self._feeder.feed(data, labels, self._label_names)
            network = self._network_for(self._inputs)
            absent = [name for name in network.inputs if name not in self._inputs]
            inputs = self._inputs | self._feeder.stand_ins(absent)
        if is_train and self.inputs_need_grad:
            for name in self._data_names:
                for part in inputs[name]:
                    part.attach_grad()
        with override(training=is_train, recording=is_train and network is self._network):
            self._outputs = network(inputs, self._monitors)
        self._is_recorded = is_train

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients from those of the outputs, by default ones. Loss heads need none."""
        if not (self._is_recorded and self.for_training):
            raise AutogradError("backward() needs bind(for_training=True), and then forward(is_train=True).")
        given = [*self._inputs, *self._state_names]
        if absent := [name for name in self._network.inputs if name not in given]:
            raise ArgumentError(
                f"Training needs the label {', '.join(absent)}. Put it in label_names and in the batch."
            )
        grads = [] if out_grads is None else as_list(out_grads)
        if len(grads) > len(self._outputs):
            raise ArgumentError(
                f"The symbol has {len(self._outputs)} outputs, but got {len(grads)} gradients."
            )
        heads = [part for parts in self._outputs for part in parts]
        weights = [
            part
            for grad, axis in zip(grads, self._network.output_axes, strict=False)
            for part in self._network.divide(grad, axis)
        ]
        backward_from(heads, weights)
        if self._group:
            self._group.note_gradients()

    def update(self) -> None:
        """Apply the optimizer to the gradients of the latest `backward`."""
        self._update_with(self._trainer_or_raise())

    def install_monitor(self, mon: Any) -> None:
        """Have a `Monitor` watch this module."""
        self._exec_group.install_monitor(mon)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs of the latest `forward`: joined, or else each as a list with one part per context."""
        if not self._outputs:
            raise MXNetError("The module has no outputs yet. Call forward() first.")
        outputs = [[part.detach() for part in parts] for parts in self._outputs]
        return self._merged(outputs, self._network.output_axes, merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data from the latest `backward`, in the form that `get_outputs` has."""
        if not (self.inputs_need_grad and self._is_recorded):
            raise AutogradError("Gradients of the data need bind(inputs_need_grad=True) and a training pass.")
        grads: list[Any] = [[part.grad for part in self._inputs[each.name]] for each in self.data_shapes]
        return self._merged(grads, [batch_axis(each) for each in self.data_shapes], merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs in `state_names`, in the form that `get_outputs` has."""
        states = self._states()
        return self._merged(states, [0] * len(states), merge_multi_context)

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Set the inputs in `state_names`: to arrays in either form of `get_states`, or all to one number."""
        if (states is None) == (value is None) or (
            states is not None and len(states) != len(self._state_names)
        ):
            raise ArgumentError(
                f"set_states needs either a value, or one state for each of {self._state_names}."
            )
        # New arrays, because a recorded pass may still need the old ones.
        if states is None:
            new = [
                [nd.full(part.shape, value, part.context, part.dtype) for part in parts]
                for parts in self._states()
            ]
        else:
            divided = (each if isinstance(each, list) else self._network.divide(each, 0) for each in states)
            new = [[part.detach().copy() for part in parts] for parts in divided]
        self._bound().states = dict(zip(self._state_names, new, strict=True))

    def update_metric(self, eval_metric: Any, labels: Sequence[Any] | None, pre_sliced: bool = False) -> None:
        """Add the latest outputs to a metric. With `pre_sliced`, `labels` has a list for each context."""
        labels = labels or []
        if pre_sliced:
            labels = [self._network.join(parts, 0) for parts in zip(*labels, strict=True)]
        names = [each.name for each in self._bound().labels]
        names += [f"label{index}" for index in range(len(names), len(labels))]
        outputs = dict(zip(self.output_names, self.get_outputs(), strict=True))
        eval_metric.update_dict(dict(zip(names, labels, strict=False)), outputs)

    def _update_with(self, trainer: Trainer) -> None:
        if self._group:
            self._group.accept_written_gradients()
        trainer.step(1, ignore_stale_grad=True)
        if self._group:
            self._group.note_gradients()

    def _network_for(self, given: Container[str]) -> Network:
        """The network, or if labels are not given, one that only predicts."""
        has_all = all(name in given or name in self._state_names for name in self._network.inputs)
        return self._network if has_all else self._network.predictor

    def _new_network(self, shared: Network | None) -> Network:
        arguments = self._symbol.list_arguments()
        # A loss head's label is an input even if it is not listed, so that it can follow the batch size.
        labels = [*self._label_names, *head_labels(self._symbol)]
        inputs = dict.fromkeys(
            self._data_names + [name for name in labels if name in arguments] + self._state_names
        )
        return Network(self._symbol, list(inputs), self._context, self._work_load_list, shared)

    def _new_feeder(self, network: Network, data_shapes: Any, label_shapes: Any) -> Feeder:
        feeder = Feeder(network, data_shapes, label_shapes, self._state_names)
        if sorted(names := [each.name for each in feeder.data]) != sorted(self._data_names):
            raise ArgumentError(f"The module's data_names are {self._data_names}, but got data for {names}.")
        return feeder

    def _states(self) -> list[Parts]:
        return list(self._bound().stand_ins(self._state_names).values())

    def _merged(self, arrays: list[Parts], axes: Sequence[int], merge: bool) -> list[Any]:
        return list(map(self._network.join, arrays, axes)) if merge else arrays

    def _bound(self) -> Feeder:
        if self._feeder is None:
            raise MXNetError("The module does not know its inputs' shapes yet. Call bind() first.")
        return self._feeder

    def _require_params(self) -> None:
        if not self.params_initialized:
            raise MXNetError(
                "The module's parameters have no values. Call init_params() or set_params() first."
            )

    def _trainer_or_raise(self) -> Trainer:
        if self._trainer is None:
            raise MXNetError("The module has no optimizer. Call init_optimizer() first.")
        return self._trainer

    @property
    def _exec_group(self) -> ExecutorGroup:
        """Programs reach in here for the module's own parameters and gradients."""
        self._bound()
        self._group = self._group or ExecutorGroup(self)
        return self._group

    @property
    def _param_names(self) -> list[str]:
        return list(self._network.arguments)

    @property
    def _optimizer(self) -> optimizers.Optimizer | None:
        """Programs reach in here to read or change the learning rate."""
        return self._trainer.optimizer if self._trainer else None


def _arguments_named(symbol: sym.Symbol, option: str, names: Sequence[str] | None) -> list[str]:
    listed, arguments = as_strings(names), symbol.list_arguments()
    if unknown := [name for name in listed if name not in arguments]:
        likely = [name for name in arguments if not name.endswith(("_weight", "_bias", "_gamma", "_beta"))]
        raise ArgumentError(
            f"{option} has {unknown[0]!r}, which is no argument of the symbol. "
            f"Its inputs may be {', '.join(likely[:10])}."
        )
    return listed
