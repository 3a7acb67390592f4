import functools

import pytest

from gluonlike.compiler import in_place
from gluonlike.core import context, devices, dispatch
from gluonlike.kernels.cuda.fast_paths import FAST_PATHS
from tests.support import standin


@functools.cache
def has_real_gpu():
    return context.num_gpus() > 0


def forget_cupy():
    devices.forget_gpus()
    dispatch.forget_prepared_calls()
    in_place._prepare.cache_clear()


@functools.cache
def try_fast_paths():
    """A trial waits for the GPU, which would count against whichever test came first."""
    for index in range(context.num_gpus()):
        with devices.activated(context.gpu(index)):
            for path in FAST_PATHS.values():
                path.is_on()


@pytest.fixture
def machine(monkeypatch):
    """Puts the stand-in in CuPy's place, even beside a real GPU, and gives its counters and limits."""
    has_real_gpu()  # Answered before the stand-in can pass for one.
    standin.install(monkeypatch)
    standin.machine.reset()
    forget_cupy()
    try_fast_paths()
    standin.machine.reset()
    forget_cupy()
    yield standin.machine
    forget_cupy()


@pytest.fixture
def gpu(request):
    """`gpu(0)`: a real one if there is one, and else the stand-in's."""
    if not has_real_gpu():
        request.getfixturevalue("machine")
    yield context.gpu(0)
    devices.synchronize()  # A failed range check belongs to the test that caused it.
