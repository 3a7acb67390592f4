"""What two ranks do for test_ranks.py: on two real GPUs if there are so many, and else on the stand-in."""

import functools

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import distributed, nd
from gluonlike.core import devices
from tests.distributed import models, sharing
from tests.support import standin

TRAININGS = [
    models.dense,
    models.deferred_and_hybridized,
    models.normalized_and_hybridized,
    models.sparse_and_lazy,
]
DTYPES = "float16", "float32", "float64", "int64"


def own_gpu():
    return mx.gpu(distributed.local_rank())


def without_nccl():
    standin.MODULES["cupy.cuda.nccl"].available = False
    try:
        distributed.allreduce(nd.ones(1, own_gpu()))
    finally:
        standin.MODULES["cupy.cuda.nccl"].available = True


def on_one_gpu():
    distributed.allreduce(nd.ones(1, mx.gpu(0)))


def on_different_kinds_of_device():
    distributed.allreduce(nd.ones(1, own_gpu() if distributed.rank() else mx.cpu()))


def sums():
    values = np.arange(3) + distributed.rank()
    arrays = [nd.array(values, ctx, dtype) for dtype in DTYPES for ctx in (own_gpu(), mx.cpu())]
    distributed.allreduce(arrays)
    return [array.asnumpy() for array in arrays]


def costs():
    arrays = [nd.ones(3, own_gpu()) for _ in range(5)]
    standin.machine.reset()
    distributed.allreduce(arrays)
    return standin.machine.synchronisations, standin.machine.uploads, standin.nccl.launches[-1]


def on_own_gpu(training):
    return functools.wraps(training)(lambda: training(models.place_of(distributed.rank(), own_gpu())))


if __name__ == "__main__":
    scenarios = [on_one_gpu, on_different_kinds_of_device, sums, *map(on_own_gpu, TRAININGS)]
    if mx.context.num_gpus() < 2:
        standin.install(pytest.MonkeyPatch())
        devices.forget_gpus()
        scenarios = [without_nccl, *scenarios, costs]
    sharing.record(scenarios)
