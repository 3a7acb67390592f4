import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError, DeviceError


def test_gpus_are_counted(machine):
    assert mx.util.get_gpu_count() == 2


def test_without_a_driver_there_are_no_gpus(machine):
    machine.has_driver = False
    assert mx.util.get_gpu_count() == 0


def test_memory_is_the_free_and_the_total_bytes_of_that_gpu(machine):
    machine.memory_limit = total = 1 << 24
    array = mx.nd.zeros(1 << 18, mx.gpu(1))
    assert mx.util.get_gpu_memory(0) == (total, total)
    assert mx.util.get_gpu_memory(1) == (total - 4 * array.size, total)


def test_the_compute_capability_is_an_integer_for_that_gpu(machine):
    assert [mx.util.get_cuda_compute_capability(mx.gpu(index)) for index in (0, 1)] == [90, 120]
    with pytest.raises(ArgumentError, match=r"Only a GPU.*cpu\(0\)"):
        mx.util.get_cuda_compute_capability(mx.cpu())


def test_a_gpu_that_is_not_there_is_named(machine):
    with pytest.raises(DeviceError, match=r"gpu\(2\)"):
        mx.util.get_gpu_memory(2)
    with pytest.raises(DeviceError, match=r"gpu\(2\)"):
        mx.util.get_cuda_compute_capability(mx.gpu(2))
