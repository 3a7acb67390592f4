"""What gluonlike runs on."""

import platform
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from gluonlike.core.context import Context, cpu, gpu, num_gpus
from gluonlike.core.cupy_loader import load_cupy
from gluonlike.core.files import cache_folder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.jit.threads import thread_count

__all__ = ["Environment", "environment"]


class Environment(NamedTuple):
    versions: dict[str, str]
    """Those of Python and of the libraries that compute."""
    instruction_set: str
    threads: int
    devices: list[Context]
    cache_folder: Path


def environment() -> Environment:
    """The software, hardware and cache folder that this process uses."""
    versions = {"python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "llvmlite")}
    devices = [cpu(), *map(gpu, range(num_gpus()))]
    if num_gpus():
        versions["cupy"] = load_cupy().__version__
    return Environment(versions, current_target().name, thread_count(), devices, cache_folder())
