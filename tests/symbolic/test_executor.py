import numpy as np
import pytest

from gluonlike import cpu, nd, sym
from gluonlike.errors import ArgumentError, AutogradError, ShapeError

a, b = sym.var("a"), sym.var("b")
dense = sym.FullyConnected(a, num_hidden=2, name="fc")


def values(array):
    return array.asnumpy().tolist()


@pytest.mark.parametrize("is_train", [True, False])
def test_bound_arrays_are_read_and_written_in_place(is_train):
    x, y, grad = nd.array([1, 2]), nd.array([3, 4]), nd.zeros(2)
    executor = (a * b).bind(cpu(), {"a": x, "b": y}, args_grad={"a": grad})
    (output,) = executor.outputs
    y[:] = 5
    executor.forward(is_train)
    executor.backward(nd.array([1, 10]))
    assert (values(output), values(grad), executor.grad_dict["b"]) == ([5, 10], [5, 50], None)
    executor.backward()
    assert values(grad) == [5, 5]


def test_a_gradient_that_nothing_reaches_is_zero():
    grads = [nd.ones(1), nd.ones(1)]
    executor = sym.Group([a * 2, sym.zeros_like(b)]).bind(cpu(), [nd.ones(1), nd.ones(1)], grads)
    executor.forward(is_train=True)
    executor.backward()
    assert list(map(values, grads)) == [[2], [0]]


def test_only_training_drops_out():
    executor = sym.Dropout(a, p=0.5).bind(cpu(), [nd.ones(100)])
    assert set(values(executor.forward()[0])) == {1}
    assert set(values(executor.forward(is_train=True)[0])) == {0, 2}


def test_simple_bind_infers_types_and_shares_what_it_is_told_to():
    first = dense.simple_bind(cpu(), type_dict={"a": "float64"}, a=(4, 3))
    second = dense.simple_bind(
        cpu(), type_dict={"a": "float64"}, shared_exec=first, shared_arg_names=["fc_weight"], a=(1, 3)
    )
    assert [(each.shape, each.dtype) for each in second.arg_arrays[1:]] == [
        ((2, 3), np.float64),
        ((2,), np.float64),
    ]
    assert [x is y for x, y in zip(first.arg_arrays, second.arg_arrays, strict=True)] == [False, True, False]
    assert second.grad_dict["fc_weight"] is first.grad_dict["fc_weight"]


def test_growing_or_changing_the_weights_must_be_allowed():
    executor = dense.simple_bind(cpu(), a=(4, 3))
    with pytest.raises(ShapeError, match="allow_up_sizing"):
        executor.reshape(a=(5, 3))
    with pytest.raises(ShapeError, match=r"fc_weight.*partial_shaping"):
        executor.reshape(a=(4, 2))
    larger = executor.reshape(allow_up_sizing=True, a=(5, 3))
    assert larger.forward()[0].shape == (5, 2)
    assert larger.arg_dict["fc_weight"] is executor.arg_dict["fc_weight"]


def test_mistakes_are_named_and_change_nothing():
    with pytest.raises(ShapeError, match="shape of a, fc_weight"):
        dense.simple_bind(cpu())
    with pytest.raises(ArgumentError, match="array for fc_weight, fc_bias"):
        dense.bind(cpu(), {"a": nd.ones((1, 3))})
    with pytest.raises(ShapeError, match="'fc'"):
        dense.bind(cpu(), [nd.ones((1, 3)), nd.ones((2, 4)), nd.ones(2)])
    with pytest.raises(ArgumentError, match="grad_req"):
        dense.simple_bind(cpu(), "wirte", a=(1, 3))
    executor = dense.simple_bind(cpu(), a=(1, 3))
    with pytest.raises(AutogradError, match="forward"):
        executor.backward()
    with pytest.raises(ShapeError, match=r"\(2, 3\), but got \(3,\)"):
        executor.copy_params_from({"fc_bias": nd.ones(2), "fc_weight": nd.ones(3)})
    with pytest.raises(ArgumentError, match="no argument 'data'"):
        executor.forward(fc_bias=nd.ones(2), data=nd.ones((1, 3)))
    assert values(executor.arg_dict["fc_bias"]) == [0, 0]
