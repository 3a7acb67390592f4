import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd
from gluonlike.core.types import TYPE_CODES
from gluonlike.errors import ArgumentError

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize("dtype", [name for name in TYPE_CODES if name != "bfloat16"])
@pytest.mark.parametrize("values", [VALUES, VALUES.T, VALUES[:0]], ids=["plain", "transposed", "empty"])
def test_values_come_back_as_they_went(values, dtype, gpu):
    array = nd.array(values, gpu, dtype)
    assert array.context is gpu
    for back in array.asnumpy(), np.asarray(array), array.as_in_context(mx.cpu()).asnumpy():
        assert_array_equal(back, values.astype(dtype), strict=True)


def test_scalars_and_text(gpu):
    array = nd.array([2.5], gpu)
    assert (array.asscalar(), float(array), int(array), bool(array)) == (2.5, 2.5, 2, True)
    assert repr(array) == "\n[2.5]\n<NDArray 1 @gpu(0)>"
    with pytest.raises(ArgumentError, match="asnumpy"):
        np.asarray(array, copy=False)


def test_pickles_and_copies_stay_on_their_device(gpu):
    array = nd.array(VALUES, gpu)
    for twin in pickle.loads(pickle.dumps(array)), copy.deepcopy(array):
        assert twin.context is gpu
        assert_array_equal(twin.asnumpy(), VALUES)


def test_files_load_on_the_current_device(gpu, tmp_path):
    nd.save(tmp_path / "arrays", {"x": nd.array(VALUES, gpu)})
    assert_array_equal(nd.load(tmp_path / "arrays")["x"].asnumpy(), VALUES)
    with gpu:
        loaded = nd.load(tmp_path / "arrays")["x"]
    assert loaded.context is gpu
    assert_array_equal((loaded + 1).asnumpy(), VALUES + 1)


def test_copyto_and_assignment_cross_devices_without_waiting(machine):
    first, second = nd.zeros((3, 4), mx.gpu(0)), nd.zeros((3, 4), mx.gpu(1), "float64")
    nd.array(VALUES).copyto(first)
    first.copyto(second)
    second[1:] = first[:2]
    assert (machine.synchronisations, machine.uploads, machine.peer_copies) == (0, 1, 2)
    assert_array_equal(second.asnumpy(), VALUES[[0, 0, 1]])


def test_two_derivatives_flow_back_across_devices(machine):
    x = nd.array(VALUES)
    x.attach_grad()
    with autograd.record():
        near = x.as_in_context(mx.gpu(0))
        cube = (near * near).as_in_context(mx.gpu(1)) * x.copyto(mx.gpu(1))
        (slope,) = autograd.grad(cube, [x], create_graph=True)
    slope.backward()
    assert slope.context is mx.cpu()
    assert_array_equal(slope.asnumpy(), 3 * VALUES**2)
    assert_array_equal(x.grad.asnumpy(), 6 * VALUES)


@pytest.mark.parametrize("write", [nd.NDArray.copyto, lambda source, target: target.__setitem__(..., source)])
def test_gradients_flow_back_from_an_array_written_on_another_device(write, machine):
    source, target = nd.array(VALUES, mx.gpu(1)), nd.zeros((3, 4), mx.gpu(0))
    source.attach_grad()
    with autograd.record():
        write(source, target)
        (target * target).backward()
    assert_array_equal(source.grad.asnumpy(), 2 * VALUES)


def test_a_device_empties_its_own_cache(machine):
    mx.cpu().empty_cache()
    mx.gpu(1).empty_cache()
    assert machine.emptied_caches == [1]


def test_gradients_add_up_from_a_head_gradient_on_the_host(machine):
    x = nd.array(VALUES, mx.gpu(1))
    x.attach_grad("add")
    for _ in range(2):
        with autograd.record():
            y = x * x
        y.backward(nd.full((3, 4), 3))
    assert_array_equal(x.grad.asnumpy(), 12 * VALUES)


KEYS = [1, np.s_[:, ::-2], np.s_[..., None, 1], [2, 0, 2], np.s_[:, [3, -1, 0]], ([0, 0, 1], [1, 1, 2])]


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("recorded", [False, True])
def test_indexing_and_assignment_are_numpys(key, recorded, gpu):
    expected, array = VALUES.copy(), nd.array(VALUES, gpu)
    assert_array_equal(array[key].asnumpy(), expected[key])
    expected[key] = new = -1 - np.arange(expected[key].size).reshape(expected[key].shape)
    value = nd.array(new, gpu)
    value.attach_grad()
    with autograd.record() if recorded else autograd.pause():
        array[key] = value
    assert_array_equal(array.asnumpy(), expected)
    if recorded:
        array.backward()
        assert_array_equal(value.grad.asnumpy(), np.isin(new, expected))


def test_numbers_lists_and_overlapping_views_are_assigned(gpu):
    array = nd.zeros(5, gpu)
    array[:] = 7
    array[:3] = [1, 2, 3]
    array[1:] = array[:-1]
    array[nd.array([0])] = 9
    array += 1
    assert array.asnumpy().tolist() == [10, 2, 3, 4, 8]


def test_waiting_synchronises_only_the_gpus_in_use(machine):
    nd.waitall()
    assert machine.synchronisations == 0
    array = nd.ones(2, mx.gpu(1))
    nd.waitall()
    array.wait_to_read()
    assert (machine.synchronisations, machine.downloads) == (2, 0)


def test_pinned_memory_is_locked_once_a_gpu_is_in_use(machine):
    nd.array(VALUES, mx.cpu_pinned())
    assert not machine.pinned
    pinned = nd.array(VALUES, mx.gpu()).as_in_context(mx.cpu_pinned())
    assert_array_equal(machine.pinned, [VALUES])
    assert_array_equal(pinned[1:].as_in_context(mx.gpu(1)).asnumpy(), VALUES[1:])


def test_split_and_load_sends_each_part_straight_to_its_device(machine):
    parts = mx.gluon.utils.split_and_load(VALUES, [mx.gpu(0), mx.gpu(1)], batch_axis=1)
    assert [part.context for part in parts] == [mx.gpu(0), mx.gpu(1)]
    assert (machine.uploads, machine.peer_copies, machine.synchronisations) == (2, 0, 0)
    assert_array_equal(np.hstack([part.asnumpy() for part in parts]), VALUES)
