"""Sharing memory with other libraries. NumPy is the other side, as it speaks both versions of DLPack."""

import gc

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.core import memory
from gluonlike.errors import ArgumentError, AutogradError, DeviceError, DTypeError
from gluonlike.nn import Dense


class OldProducer:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()

    def __dlpack_device__(self):
        return 1, 0


IMPORTS = {
    "from_numpy": nd.from_numpy,
    "object": nd.from_dlpack,
    "old object": lambda values: nd.from_dlpack(OldProducer(values)),
    "capsule": lambda values: nd.from_dlpack(values.__dlpack__()),
    "versioned capsule": lambda values: nd.from_dlpack(values.__dlpack__(max_version=(1, 0))),
}
EXPORTS = {
    "__dlpack__": np.from_dlpack,
    "for read": lambda x: nd.from_dlpack(nd.to_dlpack_for_read(x)),
    "for write": lambda x: nd.from_dlpack(nd.to_dlpack_for_write(x)),
}
imports = pytest.mark.parametrize("bring", IMPORTS.values(), ids=IMPORTS)
exports = pytest.mark.parametrize("lend", EXPORTS.values(), ids=EXPORTS)


@imports
@pytest.mark.parametrize("dtype", ["float16", "float64", "int64", "bool"])
def test_imported_memory_is_shared_both_ways(bring, dtype):
    values = np.zeros((2, 2), dtype)
    x = bring(values)
    values[0, 0], x[1, 1] = 1, 1
    assert x.dtype == values.dtype
    assert x.asnumpy().tolist() == values.tolist() == [[1, 0], [0, 1]]


@imports
def test_an_import_keeps_its_memory_alive(bring):
    x = bring(np.full(1000, 2.0))
    gc.collect()
    others = [np.full(1000, 3.0) for _ in range(4)]
    assert [values[0] for values in (x.asnumpy(), *others)] == [2, 3, 3, 3, 3]


@exports
def test_an_export_keeps_its_pooled_memory(lend):
    borrowed = lend((nd.ones(memory.POOLED_FROM) * 2)[7:])
    others = [nd.ones(memory.POOLED_FROM) * 3 for _ in range(4)]
    assert [np.asarray(values)[0] for values in (borrowed, *others)] == [2, 3, 3, 3, 3]


@exports
@pytest.mark.parametrize("hybridize", [False, True])
def test_weights_that_a_borrower_changes_are_never_stale(lend, hybridize):
    layer, x = Dense(70, in_units=70, use_bias=False), nd.ones((70, 70))
    layer.initialize()
    layer.hybridize(hybridize)
    layer(x)
    borrowed = lend(layer.weight.data())
    for value in 1, 2:
        borrowed[:] = value
        assert (layer(x).asnumpy() == 70 * value).all()


@imports
def test_imported_weights_are_never_stale(bring):
    values = np.zeros((70, 70), np.float32)
    weight = bring(values)
    for value in 1, 2:
        values[:] = value
        assert (nd.dot(nd.ones((70, 70)), weight, transpose_b=True).asnumpy() == 70 * value).all()


def test_only_an_export_for_writing_spoils_a_recording():
    x = nd.array([0])
    x.attach_grad()
    with autograd.record():
        y = x.exp()
    np.from_dlpack(y)
    y.to_dlpack_for_read()
    y.backward(retain_graph=True)
    assert x.grad.asscalar() == 1
    y.to_dlpack_for_write()
    with pytest.raises(AutogradError, match="changed in place"):
        y.backward()


def test_copies_share_nothing():
    values = np.ones((2, 3))
    nd.from_numpy(values.T, zero_copy=False)[:] = 5
    values.flags.writeable = False
    for bring in nd.from_numpy, nd.from_dlpack:
        bring(values)[:] = 5
    x = nd.array(values)
    np.from_dlpack(x, copy=True)[:] = 5
    assert values.sum() == x.sum().asscalar() == 6
    assert not x._storage.escaped


def test_a_scalar_comes_in_with_one_axis():
    assert nd.from_dlpack(np.array(2.0)).shape == (1,)


def test_a_capsule_serves_once():
    capsule = nd.ones(2).to_dlpack_for_read()
    nd.from_dlpack(capsule)
    with pytest.raises(ArgumentError, match="only once"):
        nd.from_dlpack(capsule)


class OnAnotherDevice(OldProducer):
    def __dlpack_device__(self):
        return 8, 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.from_numpy(np.ones((2, 3)).T), ArgumentError, "contiguous"),
        (lambda: nd.from_dlpack(np.ones(4)[::2]), ArgumentError, "contiguous"),
        (lambda: nd.from_dlpack(np.ones(2, "int16")), DTypeError, "int16"),
        (lambda: nd.from_dlpack(OnAnotherDevice(None)), DeviceError, "device type 8"),
        (lambda: nd.from_dlpack([1]), TypeError, "list"),
        (lambda: nd.from_numpy([1]), TypeError, "list"),
        (lambda: nd.to_dlpack_for_read(np.ones(1)), TypeError, "ndarray"),
    ],
)
def test_what_cannot_be_shared_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
