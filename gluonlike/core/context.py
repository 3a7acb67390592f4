"""Devices."""

import threading
from typing import Any, ClassVar, Self

import numpy as np

from gluonlike.core.cupy_loader import cupy_for, device_count
from gluonlike.errors import ArgumentError

__all__ = [
    "Context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "gpu",
    "gpu_memory_info",
    "num_gpus",
    "set_default_context",
]


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.stack: list[Context] = []
        self.default: Context | None = None


_scopes = _Scopes()


class _DefaultContext:
    def __get__(self, instance: object, owner: type) -> "Context":
        return current_context()


class Context:
    """A device. `with ctx:` makes it the default for new arrays.

    Equal contexts are the same object, which keeps comparing them off the cost of a call.
    """

    devtype2str: ClassVar = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar = {name: code for code, name in devtype2str.items()}
    default_ctx = _DefaultContext()
    _known: ClassVar[dict[tuple[str, int], Any]] = {}

    device_type: str
    device_id: int
    is_host: bool

    def __new__(cls, device_type: "str | Context", device_id: int = 0) -> "Context":
        if isinstance(device_type, Context):
            return device_type
        if device_type not in cls.devstr2type:
            raise ArgumentError(f"Unknown device type {device_type!r}. Choose from {list(cls.devstr2type)}.")
        context = super().__new__(cls)
        context.device_type, context.device_id = device_type, int(device_id)
        context.is_host = device_type != "gpu"
        known: Context = cls._known.setdefault((device_type, context.device_id), context)
        return known

    @property
    def device_typeid(self) -> int:
        return self.devstr2type[self.device_type]

    def shares_memory(self, other: "Context") -> bool:
        """Whether arrays on the two can be combined."""
        return self is other or (self.is_host and other.is_host)

    def empty_cache(self) -> None:
        """Hand a GPU's unused memory back to the driver, for other processes."""
        if not self.is_host:
            cupy = cupy_for(self.device_id)
            with cupy.cuda.Device(self.device_id):
                cupy.get_default_memory_pool().free_all_blocks()

    def __enter__(self) -> Self:
        _scopes.stack.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _scopes.stack.pop()

    def __reduce__(self) -> tuple[Any, ...]:
        # Not by the class, whose name under the `mxnet` alias would need the alias to load.
        return _unpickled, (self.device_type, self.device_id)

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"


def _unpickled(device_type: str, device_id: int) -> Context:
    return Context(device_type, device_id)


def cpu(device_id: int = 0) -> Context:
    """The host. Different ids name the same hardware, which lets multi-device code run anywhere."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """Host memory meant for transfers. It is page-locked once the process has used a GPU."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """The GPU with this index."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs gluonlike can use: none without CuPy or a driver."""
    return device_count()


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of a GPU. Memory that is cached for reuse does not count as free."""
    free, total = cupy_for(device_id).cuda.Device(device_id).mem_info
    return free, total


_DEFAULT = cpu()


def current_context() -> Context:
    """The innermost `with ctx:` of this thread, or else its default, at first `cpu(0)`."""
    return _scopes.stack[-1] if _scopes.stack else _scopes.default or _DEFAULT


def set_default_context(ctx: Context) -> None:
    """Choose this thread's device for new arrays outside any `with ctx:`."""
    array_namespace(ctx)
    _scopes.default = ctx


def array_namespace(ctx: Context) -> Any:
    """The NumPy-like module whose arrays live on `ctx`."""
    if not isinstance(ctx, Context):
        raise ArgumentError(f"Expected a context such as cpu(), but got {ctx!r}.")
    return np if ctx.is_host else cupy_for(ctx.device_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """A GPU's architecture, such as 90 for version 9.0."""
    if ctx.is_host:
        raise ArgumentError(f"Only a GPU has a compute capability, but got {ctx}.")
    return int(array_namespace(ctx).cuda.Device(ctx.device_id).compute_capability)
