import copy
import pickle

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.core.context import cpu
from gluonlike.errors import ArgumentError, DTypeError, ShapeError


def test_arrays_are_float32_unless_made_from_an_ndarray():
    assert nd.array(np.arange(3)).dtype is np.float32
    assert nd.array(nd.array([1], dtype="int32")).dtype is np.int32
    assert nd.arange(3).dtype is nd.full(2, 1).dtype is nd.empty(2).dtype is np.float32


def test_array_copies_its_source_into_c_order():
    source = np.arange(6, dtype=np.float32).reshape(2, 3).T
    array = nd.array(source)
    source[:] = 0
    assert array.reshape(-1).asnumpy().tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize(
    ("source", "error"),
    [(["a"], DTypeError), (None, DTypeError), ([1j], DTypeError), ([[1], [1, 2]], ShapeError)],
)
def test_array_refuses_what_is_not_a_block_of_numbers(source, error):
    with pytest.raises(error):
        nd.array(source)


def test_scalars_take_the_element_type_first():
    seven = nd.array([7], dtype="int32")
    assert [(seven * 0.5).asscalar(), (seven == 7.5).asscalar(), (-seven / 2).asscalar()] == [0, 1, -3]
    assert isinstance(np.float32(2) * seven, nd.NDArray)


def test_operands_are_never_promoted():
    with pytest.raises(DTypeError, match="astype"):
        nd.ones(2) + nd.ones(2, dtype="float64")
    with pytest.raises(TypeError, match=r"nd\.array"):
        nd.ones(2) + np.ones(2)


def test_repr_is_that_of_mxnet():
    assert repr(nd.array([[1, 2], [3, 4]], cpu(1))) == "\n[[1. 2.]\n [3. 4.]]\n<NDArray 2x2 @cpu(1)>"


def test_only_one_element_converts_to_a_python_value():
    assert (float(nd.array([1.5])), int(nd.array([[2]])), bool(nd.zeros(1))) == (1.5, 2, False)
    assert type(nd.ones(1).asscalar()) is np.float32
    for convert in bool, float:
        with pytest.raises(ValueError, match=r"\(2,\)"):
            convert(nd.ones(2))


def test_numpy_gets_a_copy_unless_it_insists():
    x = nd.ones(2)
    x.asnumpy()[0] = np.asarray(x)[0] = 5
    assert x[0].asscalar() == 1
    assert not x._storage.escaped
    np.asarray(x, copy=False)[0] = 5
    assert x[0].asscalar() == 5
    assert x._storage.escaped


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_clones_keep_values_type_and_device_in_new_memory(clone):
    x = nd.array([[1, 2], [3, 4]], cpu(2), "int8")
    row = clone(x[1])
    x[:] = 0
    assert (row.asnumpy().tolist(), row.dtype, row.context) == ([3, 4], np.int8, cpu(2))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.reshape(3, 2),
        lambda x: x.reshape((2, 3)),
        lambda x: x.reshape(shape=(-1, 0), reverse=True),
        lambda x: x.detach(),
        lambda x: x.as_in_context(cpu()),
        lambda x: x.astype("float32", copy=False),
        lambda x: x.expand_dims(0, inplace=True),
        lambda x: x.flatten(inplace=True),
    ],
)
def test_views_write_through(view):
    x = nd.zeros((2, 3))
    view(x)[:] = 7
    assert (x.asnumpy() == 7).all()


def test_copyto_converts_and_checks_the_shape():
    target = nd.zeros(2, dtype="int32")
    assert nd.array([1.5, 2.5]).copyto(target) is target
    assert target.asnumpy().tolist() == [1, 2]
    with pytest.raises(ShapeError):
        nd.ones(1).copyto(target)


def test_copies_between_types_and_devices_are_differentiable():
    x = nd.array([1, 2])
    x.attach_grad()
    grad = x.grad
    with autograd.record():
        y = x.copy().astype("float64").as_in_context(cpu(1))
        z = y * y * y.detach()
    z.backward(nd.array([1, 10], dtype="float64"))
    assert y.context == cpu(1)
    assert grad.asnumpy().tolist() == [2, 80]


def test_attach_grad_cuts_the_graph():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = (x * 2)[1:]
        y.attach_grad()
        z = y * 3
    z.backward()
    assert (x.grad.asnumpy().tolist(), y.grad.asnumpy().tolist(), z.grad) == ([0, 0], [3], None)


def test_saved_arrays_come_back(tmp_path):
    path, x = tmp_path / "arrays.params", nd.array([[1, 2]], dtype="uint8")
    nd.save(path, x)
    (loaded,) = nd.load(path)
    assert (loaded.asnumpy().tolist(), loaded.dtype) == ([[1, 2]], np.uint8)
    nd.save(path, {"x": x})
    with pytest.raises(ArgumentError, match="ndarray"):
        nd.save(path, [np.ones(2)])
    assert list(nd.load(path)) == ["x"]
