"""An optimizer and its states as plain data, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.errors import ArgumentError
from gluonlike.training import lr_scheduler
from gluonlike.training.nested import duplicate, is_plain
from gluonlike.training.optimizer import Optimizer
from gluonlike.training.slot import Slot

_KEPT_APART = ("lr_scheduler", "param_dict", "_index_update_count")


def take(optimizer: Optimizer, slots: Sequence[Slot]) -> dict[str, Any]:
    """Attributes that are not plain data, such as functions, are left to the constructor."""
    return {
        "optimizer": _describe(optimizer),
        "scheduler": None if optimizer.lr_scheduler is None else _describe(optimizer.lr_scheduler),
        "parameters": [_describe_slot(slot, optimizer) for slot in slots],
    }


def restore(optimizer: Optimizer, slots: Sequence[Slot], saved: Mapping[str, Any]) -> None:
    """Raises `ArgumentError`, and changes nothing, unless all of `saved` fits."""
    saved = duplicate(dict(saved))
    if (kind := saved["optimizer"]["class"]) != type(optimizer).__name__:
        raise ArgumentError(
            f"The states are those of {kind}, but the trainer has {type(optimizer).__name__}."
        )
    _check_same_model(slots, saved["parameters"])
    optimizer.lr_scheduler = _restored_scheduler(optimizer.lr_scheduler, saved["scheduler"])
    vars(optimizer).update(saved["optimizer"]["attributes"])
    optimizer._index_update_count = {}
    for slot, entry in zip(slots, saved["parameters"], strict=True):
        slot.state, slot.state_type, slot.task = entry["state"], entry["state_type"], None
        if entry["updates"] is not None:
            optimizer._index_update_count[slot.index] = entry["updates"]


def _describe(owner: object) -> dict[str, Any]:
    attributes = getattr(owner, "__dict__", {})
    plain = {name: value for name, value in attributes.items() if name not in _KEPT_APART and is_plain(value)}
    return {"class": type(owner).__name__, "attributes": duplicate(plain)}


def _describe_slot(slot: Slot, optimizer: Optimizer) -> dict[str, Any]:
    if not is_plain(slot.state):
        raise ArgumentError(
            f"Cannot save the state of {type(optimizer).__name__} for {slot.parameter.name!r}. Build it "
            "from arrays, numbers, strings, tuples, lists and dictionaries."
        )
    return {
        "name": slot.parameter.name,
        "shape": slot.parameter.shape,
        "state": duplicate(slot.state),
        "state_type": slot.state_type,
        "updates": optimizer._index_update_count.get(slot.index),
    }


def _check_same_model(slots: Sequence[Slot], entries: Sequence[Mapping[str, Any]]) -> None:
    # Generated names differ between instances of one model, so position and shape decide.
    if len(entries) != len(slots):
        raise ArgumentError(
            f"The states are for {len(entries)} parameters, but the trainer has {len(slots)}."
        )
    for slot, entry in zip(slots, entries, strict=True):
        if not _may_be_equal(slot.parameter.shape, entry["shape"]):
            raise ArgumentError(
                f"The states belong to another model: {entry['name']!r} had shape {entry['shape']}, but "
                f"{slot.parameter.name!r} has shape {slot.parameter.shape}."
            )


def _may_be_equal(first: Sequence[int] | None, second: Sequence[int] | None) -> bool:
    """Whether two shapes agree wherever both are known."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or 0 in (a, b) for a, b in zip(first, second, strict=True)
    )


def _restored_scheduler(scheduler: Any, saved: Mapping[str, Any] | None) -> Any:
    if saved is None:
        return None
    if (kind := saved["class"]) != type(scheduler).__name__:
        if kind not in lr_scheduler.__all__:
            raise ArgumentError(f"The states need an lr_scheduler of class {kind}. Give the optimizer one.")
        scheduler = object.__new__(getattr(lr_scheduler, kind))
    if saved["attributes"]:
        vars(scheduler).update(saved["attributes"])
    return scheduler
