"""Serializing an optimizer and its states to plain data, and restoring them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.tree import map_arrays
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray
from gluonlike.training.archive import duplicate, is_plain
from gluonlike.training.optimizer import Optimizer, description
from gluonlike.training.slot import Slot, may_be_equal


def take(optimizer: Optimizer, slots: Sequence[Slot]) -> dict[str, Any]:
    return description.describe(optimizer) | {
        "parameters": [_describe_slot(slot, optimizer) for slot in slots]
    }


def restore(optimizer: Optimizer, slots: Sequence[Slot], saved: Mapping[str, Any]) -> None:
    """Raises `ArgumentError`, and changes nothing, unless all of `saved` fits."""
    saved = duplicate(dict(saved))
    if (kind := saved["optimizer"]["class"]) != type(optimizer).__name__:
        raise ArgumentError(
            f"The states are those of {kind}, but the trainer has {type(optimizer).__name__}."
        )
    _check_same_model(slots, saved["parameters"])
    # All is read before anything changes, in case a field is missing.
    entries = [
        (int(entry.get("index", slot.index)), entry["state"], entry["state_type"], entry["updates"])
        for slot, entry in zip(slots, saved["parameters"], strict=True)
    ]
    description.adopt(optimizer, saved)
    optimizer._index_update_count = {}
    for slot, (index, state, state_type, updates) in zip(slots, entries, strict=True):
        # What the optimizer keeps by index must meet the same parameter, however names sort now.
        slot.index, slot.state, slot.state_type, slot.task = index, state, state_type, None
        if updates is not None:
            optimizer._index_update_count[index] = updates


def from_mxnet(slots: Sequence[Slot], by_name: Sequence[int], saved: Mapping[str, Any]) -> dict[str, Any]:
    """What `mxnet_states.loads` gave, in the form of `take`. MXNet knows a parameter only by its index.

    `by_name` has the index that MXNet 1.9 gives each slot.
    """
    if "optimizer" not in saved:
        raise ArgumentError("It is a pickle without an optimizer, so not one of MXNet's Trainer.")
    states = saved["states"]
    if strange := [index for index in states if index not in range(len(slots))]:
        raise ArgumentError(
            f"The states belong to another model: they have a parameter {strange[0]!r}, but the trainer "
            f"has {len(slots)} parameters."
        )
    # MXNet numbered a dictionary's parameters as they came until December 2019, and by name after that.
    indices, as_given = list(by_name), list(range(len(slots)))
    if saved["is_old"] or (not _fits(slots, by_name, saved) and _fits(slots, as_given, saved)):
        indices = as_given
    entries = [_mxnet_entry(slot, index, saved) for slot, index in zip(slots, indices, strict=True)]
    _check_same_model(slots, entries)
    unsaved = [slot.parameter for slot, index in zip(slots, indices, strict=True) if index not in states]
    if states and (absent := [each.name for each in unsaved if each.grad_req != "null"]):
        warnings.warn(f"MXNet's states hold nothing for {absent}, which start afresh.", stacklevel=3)
    return {"optimizer": saved["optimizer"], "scheduler": saved["scheduler"], "parameters": entries}


def _fits(slots: Sequence[Slot], indices: Sequence[int], saved: Mapping[str, Any]) -> bool:
    return all(
        may_be_equal(slot.parameter.shape, _mxnet_entry(slot, index, saved)["shape"])
        for slot, index in zip(slots, indices, strict=True)
    )


def _mxnet_entry(slot: Slot, index: int, saved: Mapping[str, Any]) -> dict[str, Any]:
    state, shape, state_type = saved["states"].get(index), None, None
    arrays: list[NDArray] = []
    map_arrays(arrays.append, state)
    if arrays:
        shape, dtype = arrays[0].shape, arrays[0].type.dtype.name
        if saved["optimizer"]["attributes"].get("multi_precision") and slot.parameter.dtype.name == "float16":
            dtype = "float16"
        elif saved["optimizer"]["class"] == "GroupAdaGrad":
            shape = shape[0], 0
        state_type = shape, dtype
    entry = {"name": index, "index": index, "shape": shape, "state": state, "state_type": state_type}
    return entry | {"updates": saved["updates"].get(index)}


def _describe_slot(slot: Slot, optimizer: Optimizer) -> dict[str, Any]:
    if not is_plain(slot.state):
        raise ArgumentError(
            f"Cannot save the state of {type(optimizer).__name__} for {slot.parameter.name!r}. Build it "
            "from arrays, numbers, strings, tuples, lists and dictionaries."
        )
    return {
        "name": slot.parameter.name,
        "index": slot.index,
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
        if not may_be_equal(slot.parameter.shape, entry["shape"]):
            raise ArgumentError(
                f"The states belong to another model: {entry['name']!r} had shape {entry['shape']}, but "
                f"{slot.parameter.name!r} has shape {slot.parameter.shape}."
            )
