"""Module aliases and lazy attributes, resolved on first use."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ModuleAliases:
    """An import hook that resolves an alias, and each submodule below it, to the same module object.

    Putting a package in `sys.modules` under a second name would run its submodules twice.
    """

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = targets

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        real_name = self._resolve(name)
        if real_name is None or (real_name not in sys.modules and not importlib.util.find_spec(real_name)):
            return None
        return ModuleSpec(name, self, loader_state=real_name)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        # An import yields whatever it finds in `sys.modules` after this.
        assert placeholder.__spec__ is not None
        alias, real_name = placeholder.__name__, placeholder.__spec__.loader_state
        sys.modules[alias] = importlib.import_module(real_name)
        # Importing a submodule binds it on its package, even over a function of that name, as in
        # `vision.alexnet`. So those that are loaded must not be imported again under the alias.
        for name, module in sys.modules.copy().items():
            second_name = alias + name.removeprefix(real_name)
            if name.startswith(f"{real_name}.") and self._resolve(second_name) == name:
                sys.modules.setdefault(second_name, module)

    def _resolve(self, name: str) -> str | None:
        alias = name
        while alias and alias not in self._targets:
            alias = alias.rpartition(".")[0]
        return self._targets[alias] + name[len(alias) :] if alias else None


def alias_submodules(package: str, *names: str) -> None:
    """Let a package also stand for these submodules of MXNet's, as `nd` does for `nd.ndarray`."""
    module = sys.modules[package]
    for name in names:
        sys.modules[f"{package}.{name}"] = vars(module).setdefault(name, module)


def lazy_attribute(package: str, name: str, members: Mapping[str, str]) -> Any:
    """For a module's `__getattr__`: `name` from the module that `members` gives, or else a submodule."""
    if name in members:
        value = getattr(importlib.import_module(members[name]), name)
    elif _is_submodule(package, name):
        value = importlib.import_module(f"{package}.{name}")
    else:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    setattr(sys.modules[package], name, value)
    return value


def _is_submodule(package: str, name: str) -> bool:
    is_possible = (
        name.isidentifier() and not name.startswith("_") and "__path__" in vars(sys.modules[package])
    )
    return is_possible and importlib.util.find_spec(f"{package}.{name}") is not None
