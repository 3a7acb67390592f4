import inspect

import numpy as np
import pytest

from gluonlike import autograd, nd, random, sym
from gluonlike.core.context import cpu, gpu
from gluonlike.errors import ArgumentError, DeviceError, ShapeError


def test_signatures_list_inputs_then_attributes_as_mxnet_does():
    parameters = inspect.signature(nd.FullyConnected).parameters
    assert list(parameters) == ["data", "weight", "bias", "num_hidden", "no_bias", "flatten", "out", "name"]
    assert parameters["flatten"].default is True


@pytest.mark.parametrize("module", [nd, sym, nd._internal, sym._internal, nd.random, sym.random])
def test_every_function_has_a_signature_and_a_docstring(module):
    functions = [
        function
        for name, function in vars(module).items()
        if inspect.isroutine(function) and not name.startswith("__")
    ]
    assert len(functions) > 3
    for function in functions:
        assert str(inspect.signature(function)).startswith("(")
        assert function.__doc__, function.__name__


def test_only_operators_of_mxnet_are_offered():
    assert "_plus" in vars(nd._internal)
    assert "_plus" not in vars(nd)
    assert "_view" not in vars(nd._internal)


def test_inputs_and_attributes_come_by_position_or_by_name():
    x, w = nd.array([[1, 2]]), nd.array([[3, 4]])
    for result in (
        nd.FullyConnected(x, w, None, 1, True),
        nd.FullyConnected(weight=w, data=x, num_hidden=1, no_bias=True),
        nd.FullyConnected(x, w, bias=None, num_hidden="1", no_bias="True", name="unused"),
    ):
        assert result.asnumpy().tolist() == [[11]]
    assert nd.concat(x, w, dim=0, num_args=2).shape == (2, 2)
    assert nd._internal._zeros((2,), cpu(1)).context == cpu(1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: nd.sum(x, axes=1), ArgumentError, "Did you mean 'axis'"),
        (lambda x: nd.sum(x, 1, axis=1), TypeError, "both by position and by name"),
        (lambda x: nd.relu(x, 1), TypeError, "Expected out to be an array"),
        (lambda x: nd.relu(x, x, "name", 1), TypeError, "takes 3 positional"),
        (lambda x: nd.relu(np.ones(2)), TypeError, "nd.array"),
        (lambda x: nd.relu(), ArgumentError, "needs the input data"),
        (lambda x: nd.concat([x, x]), TypeError, r"\*list"),
        (lambda x: nd.concat(x, x, num_args=3), ArgumentError, "num_args"),
        (lambda x: nd.FullyConnected(x, x, num_hidden=2), ArgumentError, "needs the input bias"),
        (lambda x: nd.FullyConnected(x, x, x, num_hidden=2, no_bias=True), ArgumentError, "also got bias"),
        (lambda x: nd.relu(x, out=nd.zeros(3)), ShapeError, r"\(2, 2\) into an array of shape \(3,\)"),
        (lambda x: nd.zeros(3, gpu(99)), DeviceError, "gpu"),
        (lambda x: nd.zeros(3, stype="coo"), ArgumentError, "storage types"),
        (lambda x: nd.maximum(x, [1]), TypeError, "list"),
    ],
)
def test_bad_calls_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(nd.ones((2, 2)))


def test_remembered_attributes_tell_the_zeros_apart():
    signs = [
        np.signbit(nd.full(1, zero).asscalar()) for zero in (0, 0.0, -0.0, np.float32(0), -np.float32(0))
    ]
    assert signs == [False, False, True, False, True]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nd.reshape(x, (3, 2)),
        lambda x: nd.expand_dims(x, 0),
        lambda x: nd.slice_axis(x, axis=0, begin=0, end=1),
        lambda x: nd.split(x, 2, axis=0)[1],
        lambda x: nd.concat(x),
        lambda x: nd.Dropout(x),
        lambda x: x.astype("float32"),
        lambda x: x[:1].T,
        nd.flatten,
        nd.identity,
        nd.stop_gradient,
        nd.array,
    ],
)
def test_results_never_share_memory_with_inputs(function):
    x = nd.ones((2, 3))
    function(x)[:] = 7
    assert (x.asnumpy() == 1).all()


def test_gradients_pass_the_copy_that_separates_a_result():
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = nd.expand_dims(x, 0) * 3
    y.backward()
    assert x.grad.asnumpy().tolist() == [3, 3]


def test_out_receives_the_results():
    x, halves = nd.array([[-1, 2]]), [nd.zeros((1, 1)), nd.zeros((1, 1))]
    assert nd.relu(x, out=x) is x
    nd.split(x, 2, out=halves)
    assert [half.asscalar() for half in halves] == [0, 2]


def test_either_operand_may_be_a_number(either_way):
    x = nd.array([1, 4])
    assert either_way(lambda F, x: F.maximum(2, x) + F.minimum(x, 3), x).asnumpy().tolist() == [3, 7]
    assert either_way(lambda F, x: F.power(2, x) * F.greater(2, x), x).asnumpy().tolist() == [2, 0]
    assert nd.maximum(1, 2) == 2


def test_moveaxis_moves_as_numpy_does():
    values = np.arange(24).reshape(2, 3, 4)
    assert np.array_equal(nd.moveaxis(nd.array(values), 0, -1).asnumpy(), np.moveaxis(values, 0, -1))


def test_a_seed_repeats_the_samples():
    def draw(seed):
        random.seed(seed)
        return random.uniform(shape=4).asnumpy().tolist(), nd.random.randn(2, 2).asnumpy().tolist()

    assert draw(1) == draw(1) != draw(2)


def test_samplers_have_the_shapes_and_types_of_mxnet():
    assert nd.random.uniform().shape == (1,)
    assert nd.random.randint(0, 5, 3).dtype is np.int32
    assert nd.random.multinomial(nd.array([0, 1])).asnumpy().tolist() == [1]
    out = nd.zeros((2, 3), dtype="float64")
    nd.random.uniform(2, 3, out=out)
    assert (out.asnumpy() >= 2).all()
