"""Synchronizing a trainer's gradients and parameters across devices and ranks, for each kind of store."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonlike.core.state import override
from gluonlike.core.types import Shape
from gluonlike.distributed import DistributedError, Group
from gluonlike.distributed.arrays import broadcast_over, sum_over
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.nn import Parameter
from gluonlike.training.kvstore.base import KVStoreBase
from gluonlike.training.kvstore.store import KVStore
from gluonlike.training.optimizer import Optimizer
from gluonlike.training.slot import Slot, may_be_equal


class Exchange:
    """Within one process."""

    group = Group()
    """The ranks that train together."""
    updating_store: KVStoreBase | None = None
    """The store that applies the optimizer in the trainer's place, if one does."""

    def sum_gradients(self, fresh: list[Slot]) -> list[Slot]:
        """Give every copy the sum of the gradients. Returns the slots that are to be updated."""
        for slot in fresh:
            if slot.replicas:
                slot.sum_gradients()
        return fresh


class NoExchange(Exchange):
    def sum_gradients(self, fresh: list[Slot]) -> list[Slot]:
        if any(slot.replicas for slot in fresh):
            raise ArgumentError("With kvstore=None, contexts would drift apart. Use 'device'.")
        return fresh


class RankExchange(Exchange):
    """Across ranks, in the gradients' own memory. Parameters pair up by position, since names may differ."""

    def __init__(self, group: Group, slots: Sequence[Slot], optimizer: Optimizer) -> None:
        self.group, self._slots, self._has_stepped = group, slots, False
        parameters = [slot.parameter for slot in slots]
        own = [_Outline.of(parameter) for parameter in parameters]
        outlines = group.gather(own, "building a Trainer", [f"the optimizer {type(optimizer).__name__}"])
        _require_one_model(outlines)
        for position, (parameter, leaders) in enumerate(zip(parameters, outlines[0], strict=True)):
            if leaders.has_values and parameter._deferred_init:  # Rank 0 alone has loaded a checkpoint.
                parameter._share_values = None
                parameter.shape = leaders.shape
                parameter._finish_deferred_init()
            parameter._share_values = functools.partial(self._share_new_values, position)
        share_weights(group, parameters)

    def sum_gradients(self, fresh: list[Slot]) -> list[Slot]:
        if not self._has_stepped:
            # Scripts go on setting weights after they have built the trainer.
            share_weights(self.group, [slot.parameter for slot in self._slots])
            self._has_stepped = True
        own = set(super().sum_gradients(fresh))
        trained = [slot for slot in self._slots if slot.parameter._grad is not None]
        flags = self.group.gather(
            [slot in own for slot in trained], "summing gradients", [f"{len(trained)} trained parameters"]
        )
        reached = [slot for slot, *by_rank in zip(trained, *flags, strict=True) if any(by_rank)]
        for slot in reached:
            if slot not in own:
                slot.parameter.zero_grad()
        sum_over(self.group, [slot.parameter.list_grad()[0] for slot in reached], "summing gradients")
        for slot in reached:
            _copy_first_to_others(slot.parameter.list_grad())
            for leaf in slot.leaves:
                leaf.fresh = True
        return reached

    def _share_new_values(self, position: int, copies: list[NDArray]) -> None:
        _share(self.group, [copies], f"initializing the model's parameter {position}")


class StoreExchange(Exchange):
    """Through the `broadcast` and `pushpull` of a user's store, with the parameters' indices as keys."""

    def __init__(self, store: KVStoreBase, slots: Sequence[Slot]) -> None:
        self._store = store
        self._unsent = sorted(slots, key=_index_of)
        if store.num_workers > 1:
            self._send_weights()
            for slot in self._unsent:
                slot.parameter._share_values = functools.partial(self._send_new_values, slot)

    def sum_gradients(self, fresh: list[Slot]) -> list[Slot]:
        self._send_weights()
        with override(recording=False):
            for slot in sorted(fresh, key=_index_of):
                for leaf in slot.leaves:
                    if not leaf.fresh:
                        leaf.grad._write(0)
                self._pushpull(slot)
        return fresh

    def _send_weights(self) -> None:
        for slot in [slot for slot in self._unsent if slot.parameter._data is not None]:
            self._send_new_values(slot, slot.parameter.list_data())

    def _send_new_values(self, slot: Slot, copies: list[NDArray]) -> None:
        self._unsent = [other for other in self._unsent if other is not slot]
        with override(recording=False, trace=None):
            self._store.broadcast(slot.index, copies[0], copies)

    def _pushpull(self, slot: Slot) -> None:
        self._store.pushpull(slot.index, slot.parameter.list_grad(), priority=-slot.index)


class UpdatingStoreExchange(StoreExchange):
    """With a user's store that takes gradients, and answers with the updated weights."""

    def __init__(self, store: KVStoreBase, slots: Sequence[Slot], optimizer: Optimizer) -> None:
        self.updating_store = store
        self._stamps: dict[Slot, tuple[Any, int]] = {}
        store.set_optimizer(optimizer)
        super().__init__(store, slots)

    def sum_gradients(self, fresh: list[Slot]) -> list[Slot]:
        for slot in fresh:
            if slot in self._stamps and self._stamps[slot] != _stamp(slot.parameter.list_data()):
                raise ArgumentError(
                    f"Parameter {slot.parameter.name!r} was changed after the store took its values, and a "
                    "step would undo that. Build the Trainer later, or pass update_on_kvstore=False."
                )
        return super().sum_gradients(fresh)

    def _send_new_values(self, slot: Slot, copies: list[NDArray]) -> None:
        super()._send_new_values(slot, copies)
        self._stamps[slot] = _stamp(copies)

    def _pushpull(self, slot: Slot) -> None:
        copies = slot.parameter.list_data()
        self._store.pushpull(slot.index, slot.parameter.list_grad(), out=copies, priority=-slot.index)
        self._stamps[slot] = _stamp(copies)


def exchange_for(
    store: KVStoreBase | None, update_on_kvstore: bool | None, slots: Sequence[Slot], optimizer: Optimizer
) -> Exchange:
    if store is None:
        return NoExchange()
    if type(store) is KVStore:  # Its updates would be the trainer's own, on a second copy of the weights.
        return RankExchange(store._group, slots, optimizer) if store.num_workers > 1 else Exchange()
    can_update = store.is_capable(KVStoreBase.OPTIMIZER)
    if update_on_kvstore and not can_update:
        raise ArgumentError(f"{type(store).__name__} applies no optimizer. Pass update_on_kvstore=False.")
    if can_update and (update_on_kvstore or update_on_kvstore is None):
        return UpdatingStoreExchange(store, slots, optimizer)
    return StoreExchange(store, slots)


def share_weights(group: Group, parameters: Sequence[Parameter]) -> None:
    """Give those that have values the values of rank 0."""
    _share(group, [each._data for each in parameters if each._data is not None], "sharing the weights")


def _share(group: Group, copies: Sequence[list[NDArray]], action: str) -> None:
    if group.size > 1:
        broadcast_over(group, [arrays[0] for arrays in copies], action)
        for arrays in copies:
            _copy_first_to_others(arrays)


class _Outline(NamedTuple):
    name: str
    shape: Shape | None
    kind: str
    has_values: bool
    is_deferred: bool

    @classmethod
    def of(cls, parameter: Parameter) -> "_Outline":
        kind = f"{parameter.dtype.name}, grad_req {parameter.grad_req}"
        return cls(
            parameter.name,
            parameter._shape,
            kind,
            parameter._data is not None,
            bool(parameter._deferred_init),
        )

    def can_follow(self, leader: "_Outline") -> bool:
        is_ready = self.has_values or self.is_deferred if leader.has_values else not self.has_values
        return is_ready and self.kind == leader.kind and may_be_equal(self.shape, leader.shape)

    def __str__(self) -> str:
        return (
            f"{self.name!r} (shape {self.shape}, {self.kind}{'' if self.has_values else ', no values yet'})"
        )


def _require_one_model(outlines: Sequence[Sequence[_Outline]]) -> None:
    leaders = outlines[0]
    for rank, others in enumerate(outlines):
        if len(others) != len(leaders):
            raise DistributedError(
                f"The ranks have different models: rank 0 has {len(leaders)} parameters, but rank {rank} "
                f"has {len(others)}."
            )
        for leader, other in zip(leaders, others, strict=True):
            if not other.can_follow(leader):
                raise DistributedError(
                    f"The ranks have different models: where rank 0 has {leader}, rank {rank} has {other}."
                )


def _copy_first_to_others(arrays: Sequence[NDArray]) -> None:
    for other in arrays[1:]:
        with override(recording=False, trace=None):
            arrays[0].copyto(other)


def _stamp(copies: Sequence[NDArray]) -> tuple[Any, int]:
    return copies[0]._storage, copies[0]._storage.version


def _index_of(slot: Slot) -> int:
    return slot.index
