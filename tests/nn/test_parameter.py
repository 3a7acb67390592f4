import numpy as np
import pytest

from gluonlike import autograd, cpu, init, nd, nn
from gluonlike.errors import ArgumentError, AutogradError, DeviceError, ShapeError


def values(array):
    return array.asnumpy().tolist()


def ones(**options):
    parameter = nn.Parameter("w", shape=2, init="ones", **options)
    parameter.initialize()
    return parameter


def backward_of_triple(parameter):
    with autograd.record():
        y = parameter.data() * 3
    y.backward()


def test_values_are_refused_until_there_are_some():
    parameter = nn.Parameter("w", shape=(2, 0), allow_deferred_init=True)
    with pytest.raises(nn.UninitializedError, match="'w' has not been initialized"):
        parameter.data()
    parameter.initialize("ones", cpu(1))
    with pytest.raises(nn.DeferredInitializationError, match=r"\(2, 0\)"):
        parameter.data()
    assert parameter.list_ctx() == [cpu(1)]
    parameter.shape = (0, 1)
    assert values(parameter.data()) == [[1], [1]]


def test_an_incomplete_shape_needs_permission():
    with pytest.raises(ShapeError, match="allow_deferred_init"):
        nn.Parameter("w", shape=(0,)).initialize()


@pytest.mark.parametrize("shape", [(3, 4), (2,), (2, 4, 1)])
def test_known_sizes_cannot_change(shape):
    with pytest.raises(ShapeError, match=r"'w' has shape \(2, 0\)"):
        nn.Parameter("w", shape=(2, 0)).shape = shape


def test_a_second_initialization_needs_force():
    parameter = ones()
    parameter.initialize("zeros")
    assert values(parameter.data()) == [1, 1]
    parameter.initialize("zeros", force_reinit=True)
    assert values(parameter.data()) == [0, 0]


@pytest.mark.parametrize(("grad_req", "expected"), [("write", 3), ("add", 6)])
def test_gradients_are_written_or_added(grad_req, expected):
    parameter = ones(grad_req=grad_req)
    backward_of_triple(parameter)
    backward_of_triple(parameter)
    assert values(parameter.grad()) == [expected] * 2
    parameter.zero_grad()
    assert values(parameter.grad()) == [0, 0]


def test_freezing_can_be_undone_unless_not_differentiable():
    parameter = ones()
    parameter.grad_req = "null"
    with pytest.raises(AutogradError, match="grad_req is 'null'"):
        parameter.grad()
    parameter.grad_req = "write"
    backward_of_triple(parameter)
    assert values(parameter.grad()) == [3, 3]
    assert ones(differentiable=False).grad_req == "null"


def test_copies_start_equal_and_are_saved_as_their_mean(tmp_path):
    params = nn.ParameterDict()
    parameter = params.get("w", shape=2)
    params.initialize(ctx=[cpu(1), cpu(2)])
    assert values(parameter.data(cpu(1))) == values(parameter.data(cpu(2)))
    with pytest.raises(DeviceError, match=r"not on cpu\(0\)"):
        parameter.data()
    with cpu(2):
        parameter.data()[:] = 3
    parameter.data(cpu(1))[:] = 1
    params.save(tmp_path / "file")
    assert values(nd.load(tmp_path / "file")["w"]) == [2, 2]
    params.reset_ctx(cpu(3))
    assert (parameter.data().context, values(parameter.data())) == (cpu(3), [2, 2])


def test_set_data_writes_into_the_same_array():
    parameter = ones()
    array = parameter.data()
    parameter.set_data(np.array([4, 5]))
    assert values(array) == [4, 5]
    with pytest.raises(ShapeError):
        parameter.set_data(nd.ones(1))


def test_cast_converts_values_and_gradients():
    parameter = ones()
    parameter.cast("float64")
    backward_of_triple(parameter)
    assert (parameter.data().dtype, parameter.grad().dtype) == (np.float64, np.float64)
    assert values(parameter.grad()) == [3, 3]


def test_a_constant_ignores_the_general_initializer_and_is_never_trained():
    params = nn.ParameterDict("p_")
    constant = params.get_constant("c", [1, 2])
    params.initialize(init.Zero())
    params.setattr("grad_req", "write")
    assert (values(constant.data()), constant.grad_req) == ([1, 2], "null")
    assert params.get_constant("c", [1, 2]) is constant
    with pytest.raises(ArgumentError, match="another value"):
        params.get_constant("c", [1, 3])


def test_sharing_merges_shapes_and_refuses_conflicts():
    first = nn.ParameterDict("a_")
    weight = first.get("w", shape=(2, 0), init="zeros")
    second = nn.ParameterDict("a_", shared=first)
    assert second.get("w", shape=(0, 3), dtype="float32", init=init.Zero()) is weight
    assert weight.shape == (2, 3)
    with pytest.raises(ArgumentError, match="dtype"):
        second.get("w", dtype="float64")
    with pytest.raises(ArgumentError, match="Two parameters are called 'a_w'"):
        first.update({"a_w": nn.Parameter("a_w")})


def test_an_unknown_storage_type_is_refused():
    with pytest.raises(ArgumentError, match=r"storage types are .* but got 'coo'"):
        nn.Parameter("weight", grad_stype="coo")


def test_moving_a_parameter_without_values_is_a_value_error_as_in_mxnet():
    with pytest.raises(ValueError, match="'weight' has not been initialized"):
        nn.Parameter("weight", shape=2).reset_ctx(cpu())
