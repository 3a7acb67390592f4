"""The current GPU: which it is, and what is kept for each."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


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
    """Like `functools.cache`, with a result for each GPU that is current at a call."""
    cached = functools.cache(lambda gpu, *arguments, **options: function(*arguments, **options))

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return cached(current_gpu(), *arguments, **options)

    return cast(Callable[P, T], call)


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
