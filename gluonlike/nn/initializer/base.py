"""The base class of initializers, and their registry."""

import json
import logging
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from gluonlike.nd import NDArray
from gluonlike.support import registry


class InitDesc(str):
    """A parameter's name. `attrs["__init__"]`, if present, is the initializer chosen for it."""

    attrs: dict[str, Any]
    global_init: "Initializer | None"

    def __new__(
        cls, name: str, attrs: dict[str, Any] | None = None, global_init: "Initializer | None" = None
    ) -> Self:
        description = super().__new__(cls, name)
        description.attrs, description.global_init = attrs or {}, global_init
        return description


class Initializer:
    """Fills arrays. A subclass defines `_init_weight(name, array)`, which writes with `array[:] = ...`.

    The keywords given here are those from which `create(self.dumps())` builds an equal initializer.
    """

    _verbose = False
    _print_func: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr` with the initializer that `desc` carries, or else as the end of its name suggests."""
        if isinstance(desc, InitDesc) and desc.global_init is None:
            desc.global_init = self
        if chosen := getattr(desc, "attrs", {}).get("__init__"):
            create(chosen)._init_weight(desc, arr)
        else:
            self._init_by_name(desc, arr)
        if self._verbose:
            summary = (self._print_func or _root_mean_square)(arr)
            logging.getLogger(__name__).info("Initialized %s: %s", desc, summary)

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Self:
        """Log `print_func(array)`, by default the root mean square, for each array filled."""
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """The name and keywords as JSON."""
        return json.dumps([type(self).__name__.lower(), self._keywords()], default=_as_list)

    def _keywords(self) -> dict[str, Any]:
        return getattr(self, "_kwargs", {})  # Subclasses often skip `super().__init__()`.

    def _init_by_name(self, name: str, arr: NDArray) -> None:
        if not isinstance(name, InitDesc) and self._init_by_start(name, arr):
            return
        for ending in "weight", "bias", "gamma", "beta":
            if name.endswith(ending):
                getattr(self, f"_init_{ending}")(name, arr)
                return
        if name.endswith(("moving_mean", "running_mean", "moving_avg", "moving_inv_var", "_min")):
            self._init_zero(name, arr)
        elif name.endswith(("moving_var", "running_var", "_max")):
            self._init_one(name, arr)
        else:
            self._init_default(name, arr)

    def _init_by_start(self, name: str, arr: NDArray) -> bool:
        """MXNet's older rules, which hold only for a plain string. Returns whether one applied."""
        if name.startswith("upsampling"):
            self._init_bilinear(name, arr)
        elif name.startswith("stn_loc") and name.endswith("weight"):
            self._init_zero(name, arr)
        elif name.startswith("stn_loc") and name.endswith("bias"):
            arr[:] = np.eye(2, 3).ravel()  # The affine map that changes nothing.
        else:
            return False
        return True

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        create("bilinear")._init_weight(name, arr)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight(self, name, array).")

    def _init_default(self, name: str, arr: NDArray) -> None:
        self._init_weight(name, arr)

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Initializer):
            return NotImplemented
        return self is other or (type(self) is type(other) and self.dumps() == other.dumps())

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self._keywords().items())
        return f"{type(self).__name__}({keywords})"


InitializerLike: TypeAlias = Initializer | str


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


def _root_mean_square(array: NDArray) -> str:
    return str(np.sqrt(np.mean(np.square(array.asnumpy(), dtype=np.float64))))


def _as_list(value: Any) -> Any:
    if isinstance(value, NDArray):
        value = value.asnumpy()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
