"""Migrating old pickles, which name the module that each class or function was in when they were written."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "nd": """frontend.ndarray frontend.arithmetic frontend.exporting frontend.nd frontend.nd.cached
        frontend.nd.creation frontend.nd.files frontend.nd.importing frontend.nd.wrappers""",
    "nd.contrib": "frontend.contributed frontend.control_flow.functions frontend.nd.masking",
    "nd.sparse": "frontend.sparse.arrays frontend.sparse.creation",
    "nd.updates": "frontend.nd.updates",
    "array.sampling": "frontend.sampling",
    "sym": "frontend.symbol frontend.graph_functions frontend.sym.creation",
    "autograd": "frontend.autograd",
    "executor": "frontend.executor",
    "random": "frontend.random",
    "image": """frontend.image.augmenters frontend.image.color frontend.image.geometry frontend.image.reading
        frontend.image.rotation""",
    "nn": "nn.containers nn.deformable_layers nn.normalization nn.pixel_layers nn.pooling_layers",
    "nn.hooks": "nn.monitoring",
    "gluon.contrib.nn": "nn.sparse_embedding",
}
"""For a module of today, the modules of version 0.1 whose classes and functions it has."""

_HOMES = {f"gluonlike.{old}": f"gluonlike.{new}" for new, olds in _MOVED.items() for old in olds.split()}


class OldPickles:
    """An import hook for those modules, because `pickle.load` imports them and has no other hook."""

    def install(self) -> None:
        sys.meta_path.append(self)  # Last, so that a real module always wins.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("gluonlike.") or not any(f"{old}.".startswith(f"{name}.") for old in _HOMES):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if home := _HOMES.get(module.__name__):
            members = vars(importlib.import_module(home))
            vars(module).update({name: value for name, value in members.items() if callable(value)})
