"""An optimizer's options and schedule as plain data, and back."""

from collections.abc import Mapping
from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.training import lr_scheduler
from gluonlike.training.archive import duplicate, is_plain
from gluonlike.training.optimizer.base import Optimizer

_KEPT_APART = ("lr_scheduler", "param_dict", "_index_update_count")


def describe(optimizer: Optimizer) -> dict[str, Any]:
    """Attributes that are not plain data, such as functions, are left to the constructor."""
    scheduler = optimizer.lr_scheduler
    return {
        "optimizer": _describe(optimizer),
        "scheduler": None if scheduler is None else _describe(scheduler),
    }


def adopt(optimizer: Optimizer, saved: Mapping[str, Any]) -> None:
    """Take over what `describe` gave. If that raises `ArgumentError`, nothing has changed."""
    attributes = dict(saved["optimizer"]["attributes"])
    optimizer.lr_scheduler = _restored_scheduler(optimizer.lr_scheduler, saved["scheduler"])
    vars(optimizer).update(attributes)


def _describe(owner: object) -> dict[str, Any]:
    attributes = getattr(owner, "__dict__", {})
    plain = {name: value for name, value in attributes.items() if name not in _KEPT_APART and is_plain(value)}
    return {"class": type(owner).__name__, "attributes": duplicate(plain)}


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
