"""Initializers that choose by the parameter's name."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.nn.initializer.base import InitDesc, Initializer, InitializerLike, create
from gluonlike.nn.saved_arrays import read_named, strip_arg_aux
from gluonlike.support.files import StrPath


class Mixed(Initializer):
    """The initializer beside the first pattern that matches the start of the name.

    A parameter's own initializer still beats it.
    """

    def __init__(self, patterns: Sequence[str], initializers: Sequence[InitializerLike]) -> None:
        if len(patterns) != len(initializers):
            raise ArgumentError(f"Mixed got {len(patterns)} patterns but {len(initializers)} initializers.")
        super().__init__(patterns=patterns, initializers=initializers)
        self.map = list(zip(map(re.compile, patterns), map(create, initializers), strict=True))

    def _init_weight(self, name: str, arr: NDArray) -> None:
        self._choose(name)._init_weight(name, arr)

    def _init_by_name(self, name: str, arr: NDArray) -> None:
        self._choose(name)(name, arr)

    def _choose(self, name: str) -> Initializer:
        for pattern, initializer in self.map:
            if pattern.match(name):
                return initializer
        raise ArgumentError(f"No pattern of Mixed matches {name!r}. End the patterns with '.*'.")


class Load(Initializer):
    """The array of the same name in `param`, a file or a dict.

    Other parameters get their own initializer, or else `default_init`.
    """

    def __init__(
        self,
        param: StrPath | Mapping[str, Any],
        default_init: "InitializerLike | None" = None,
        verbose: bool = False,
    ) -> None:
        super().__init__()
        self.param = strip_arg_aux(param if isinstance(param, Mapping) else read_named(param))
        self.default_init = None if default_init is None else create(default_init)
        self.verbose = verbose

    def __call__(self, desc: str, arr: NDArray) -> None:
        super().__call__(InitDesc(desc) if desc in self.param else desc, arr)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if name not in self.param:
            self._fallback(name)._init_weight(name, arr)
            return
        if (shape := self.param[name].shape) != arr.shape:
            raise ShapeError(f"Parameter {name!r} has shape {arr.shape}, but Load holds shape {shape}.")
        arr[:] = self.param[name]
        if self.verbose:
            logging.getLogger(__name__).info("Initialized %s by loading", name)

    def _init_by_name(self, name: str, arr: NDArray) -> None:
        (self._init_weight if name in self.param else self._fallback(name))(name, arr)

    def _fallback(self, name: str) -> Initializer:
        if self.default_init is None:
            raise ArgumentError(f"Load holds no array named {name!r}. Give it a default_init.")
        return self.default_init
