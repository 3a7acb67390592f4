"""Fast implementations of operators, for the CPU and for CUDA."""

import importlib
import pkgutil


def register_kernels() -> None:
    """Import every module here, so that its kernels claim their operators. That does not import CuPy."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
