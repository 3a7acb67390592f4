"""The trainer, which applies an optimizer to a model's parameters."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gluonlike.core.numpy_mode import nd_code
from gluonlike.core.state import override, state
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.nn import Parameter, ParameterDict
from gluonlike.support.files import StrPath, settled
from gluonlike.training import mxnet_states, snapshot
from gluonlike.training import optimizer as optimizers
from gluonlike.training.archive import ArchiveFormat
from gluonlike.training.kvstore import KVStoreBase, create
from gluonlike.training.kvstore.exchange import exchange_for
from gluonlike.training.kvstore.store import refuse_compression
from gluonlike.training.loss_scaler import LossScaler
from gluonlike.training.optimizer import Optimizer
from gluonlike.training.slot import Slot

STATES_FILE = ArchiveFormat("trainer states", version=1)


class Trainer:
    """Updates `params` from their gradients, with an optimizer or the name of one and its options.

    `kvstore` is a store or the name of one. Gradients are summed over the contexts of this process and,
    with "dist_sync", over the ranks of the job, which all start from rank 0's weights. `update_on_kvstore`
    says whether a user's store applies the optimizer. With a built-in one the result is the same.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Iterable[Parameter],
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | KVStoreBase | None = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        refuse_compression(compression_params)
        given, self._params = _given_and_indexed(params)
        indices = {parameter: index for index, parameter in enumerate(self._params)}
        # Slots keep the given order: generated names sort differently from one instance to the next.
        self._slots = [Slot(indices[parameter], parameter) for parameter in given]
        self._indices_by_name = [slot.index for slot in self._slots]  # Loading states may renumber slots.
        self._optimizer = _as_optimizer(optimizer, optimizer_params)
        self._optimizer.param_dict = dict(enumerate(self._params))
        self._scale = self._optimizer.rescale_grad
        self._kvstore = kvstore if isinstance(kvstore, KVStoreBase | None) else create(kvstore)
        self._exchange = exchange_for(self._kvstore, update_on_kvstore, self._slots, self._optimizer)
        self._amp_loss_scaler: LossScaler | None = None

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Use `lr` from the next step on."""
        self._optimizer.set_learning_rate(lr)

    @nd_code
    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Sum the gradients over contexts and ranks, divide them by `batch_size` and update the parameters.

        A parameter that `backward` has not reached since the last step raises `UserWarning` before
        anything changes, or is skipped with `ignore_stale_grad`.
        """
        self._rescale_for(batch_size)
        if self._amp_loss_scaler:
            self._require_own_updates("A loss scale")
        slots = self._exchange.sum_gradients(self._slots_to_update(ignore_stale_grad))
        if self._exchange.updating_store is None:
            self._update(slots)
        else:
            for slot in slots:
                slot.finish()

    @nd_code
    def allreduce_grads(self) -> None:
        """The first half of `step`: give every context the sum of the gradients."""
        self._require_own_updates("allreduce_grads")
        self._exchange.sum_gradients(self._slots_to_update(ignore_stale_grad=True))

    @nd_code
    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for when gradients are changed after `allreduce_grads`."""
        self._require_own_updates("update")
        self._rescale_for(batch_size)
        slots = self._slots_to_update(ignore_stale_grad)
        for slot in slots:
            slot.require_equal_gradients()
        self._update(slots)

    @nd_code
    def get_states(self) -> dict[str, Any]:
        """A copy of all that the trainer remembers, as plain data and NumPy arrays."""
        self._require_own_updates("get_states")
        self._settle_scaler()
        states = {"scale": self._scale, **snapshot.take(self._optimizer, self._slots)}
        if self._amp_loss_scaler:
            states["loss_scaler"] = self._amp_loss_scaler.get_states()
        return states

    @nd_code
    def set_states(self, states: Mapping[str, Any]) -> None:
        """Continue from `get_states`. If they belong to another model or optimizer, nothing changes."""
        self._require_own_updates("set_states")
        scaler = LossScaler(**states["loss_scaler"]) if "loss_scaler" in states else self._amp_loss_scaler
        scale = states["scale"]
        self._settle_scaler()
        snapshot.restore(self._optimizer, self._slots, states)
        self._scale, self._amp_loss_scaler = scale, scaler
        self._params = [slot.parameter for slot in sorted(self._slots, key=lambda slot: slot.index)]
        self._optimizer.param_dict = dict(enumerate(self._params))

    def save_states(self, fname: StrPath) -> None:
        """Write the optimizer's options, schedule and state. If that fails, the old file stays whole."""
        if (store := self._exchange.updating_store) is not None:
            store.save_optimizer_states(fname, dump_optimizer=True)
        else:
            STATES_FILE.write(fname, self.get_states())

    @nd_code
    def load_states(self, fname: StrPath) -> None:
        """Continue exactly from `save_states`. The saved learning rate and options replace the present.

        The files of MXNet's Trainer are read too, without running any code that they name.
        """
        if (store := self._exchange.updating_store) is not None:
            store.load_optimizer_states(fname)
            if isinstance(updater := getattr(store, "_updater", None), optimizers.Updater):
                self._optimizer = updater.optimizer
            return
        content, source = Path(settled(fname)).read_bytes(), f"'{os.fspath(fname)}'"
        try:
            if mxnet_states.is_pickle(content):
                saved = mxnet_states.loads(content, source, self._optimizer)
                states = snapshot.from_mxnet(self._slots, self._indices_by_name, saved)
                self.set_states({"scale": self._scale, **states})
                if saved["is_old"]:
                    by_index = {slot.index: slot.state for slot in self._slots}
                    mxnet_states.rescale_old_velocities(self._optimizer, by_index)
            else:
                self.set_states(STATES_FILE.loads(content, source))
        except ArgumentError as error:
            raise FormatError(f"Cannot load {source}. {error}") from None
        except FormatError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise FormatError(f"Cannot load {source}: its contents are damaged ({error!r}).") from None

    def _rescale_for(self, batch_size: float) -> None:
        if not batch_size > 0:
            raise ArgumentError(f"Trainer expects a positive batch_size, but got {batch_size!r}.")
        self._optimizer.rescale_grad = self._scale / float(batch_size)

    def _settle_scaler(self) -> None:
        """Until then, the optimizer's counts may include steps that the GPU has skipped."""
        if self._amp_loss_scaler:
            self._amp_loss_scaler.settle()

    def _slots_to_update(self, ignore_stale_grad: bool) -> list[Slot]:
        slots = []
        for slot in self._slots:
            parameter = slot.parameter
            if parameter._grad_req == "null":
                continue
            if parameter._grad is not slot.gradients:
                slot.bind()
            fresh = 0
            for leaf in slot.leaves:
                fresh += leaf.fresh
            if not ignore_stale_grad and (not fresh or fresh < len(slot.leaves)):
                raise slot.stale_error()
            if fresh:
                slots.append(slot)
        return slots

    def _require_own_updates(self, feature: str) -> None:
        if self._exchange.updating_store is not None:
            raise ArgumentError(f"{feature} needs update_on_kvstore=False: the store applies the optimizer.")

    def _update(self, slots: list[Slot]) -> None:
        if state.recording:
            with override(recording=False):
                self._update(slots)
            return
        tasks = [slot.task or slot.prepare(self._optimizer) for slot in slots]
        if tasks and self._amp_loss_scaler:
            self._amp_loss_scaler.step(self._optimizer, tasks)
        elif tasks:
            self._optimizer._update_all(tasks)
        for slot in slots:
            slot.finish()


def _given_and_indexed(params: Any) -> tuple[list[Parameter], list[Parameter]]:
    """The distinct parameters in the given order, and in MXNet's, which sorts a dictionary by name."""
    if isinstance(params, ParameterDict | Mapping):
        given, indexed = list(params.values()), [params[name] for name in sorted(params.keys())]
    else:
        given = indexed = list(params) if isinstance(params, Iterable) else [params]
    for parameter in given:
        if not isinstance(parameter, Parameter):
            raise ArgumentError(
                f"Trainer expects parameters, but got {type(parameter).__name__}. Pass net.collect_params()."
            )
    return list(dict.fromkeys(given)), list(dict.fromkeys(indexed))


def _as_optimizer(optimizer: str | Optimizer, options: Mapping[str, Any] | None) -> Optimizer:
    if not isinstance(options, Mapping | None):
        raise ArgumentError(
            f"optimizer_params is a dict such as {{'learning_rate': 0.1}}, but got {options!r}."
        )
    if not isinstance(optimizer, Optimizer):
        return optimizers.create(optimizer, **(options or {}))
    if options:
        raise ArgumentError("optimizer_params go with an optimizer's name. Pass them to its constructor.")
    return optimizer
