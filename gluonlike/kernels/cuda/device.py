"""The current GPU: which it is, what is kept for each, and how precisely it multiplies."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

from gluonlike.errors import ArgumentError
from gluonlike.support.locks import ForkSafeLock

P = ParamSpec("P")
T = TypeVar("T")

_must_be_exact = ContextVar("must_be_exact", default=False)


def cupy() -> Any:
    """Only called once a GPU context has been checked, which is what explains a missing CuPy."""
    import cupy

    return cupy


class GPU(NamedTuple):
    library: Any
    """CuPy, or what has taken its place."""
    index: int  # type: ignore[assignment]


def current_gpu() -> GPU:
    library = cupy()
    return GPU(library, library.cuda.runtime.getDevice())


def per_gpu(function: Callable[P, T]) -> Callable[P, T]:
    """A cache with one result for each GPU that is current at a call, even if threads race."""
    results: dict[object, T] = {}

    @functools.wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        if (key := (current_gpu(), arguments, *options.items())) not in results:
            results.setdefault(key, function(*arguments, **options))
        return results[key]

    return call


@per_gpu
def queue_lock() -> ForkSafeLock:
    """Held while a library call or a graph is queued.

    One call may queue several kernels, which pass partial sums through its handle's workspace. Graphs hold
    kernels that use the same workspace, so another thread's graph must not come between them.
    """
    return ForkSafeLock()


@per_gpu
def describe_gpu() -> dict[str, str]:
    """The current GPU's model, and the versions of the software that drives it."""
    cuda = cupy().cuda
    name = cuda.runtime.getDeviceProperties(cuda.runtime.getDevice())["name"].decode()
    driver = cuda.runtime.driverGetVersion()
    return {
        "GPU": f"{name}, sm_{cuda.Device().compute_capability}",
        "driver": f"CUDA {driver // 1000}.{driver % 1000 // 10}",
        "NVRTC": ".".join(map(str, cuda.nvrtc.getVersion())),
        "CuPy": cupy().__version__,
    }


def allows_tf32() -> bool:
    """Whether the libraries may round float32 factors to ten bits, which tensor cores need."""
    setting = os.environ.get("GLUONLIKE_TF32") or "0"
    if setting not in ("0", "1"):
        raise ArgumentError(f"GLUONLIKE_TF32 must be 0 or 1, but is {setting!r}.")
    return setting == "1" and not _must_be_exact.get()


@contextlib.contextmanager
def without_tf32() -> Iterator[None]:
    token = _must_be_exact.set(True)
    try:
        yield
    finally:
        _must_be_exact.reset(token)
