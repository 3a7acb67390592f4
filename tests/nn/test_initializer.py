import numpy as np
import pytest
from numpy.testing import assert_allclose

from gluonlike import autograd, init, nd, nn, random
from gluonlike.errors import ArgumentError, ShapeError

KERNEL = (40, 60, 3, 3)


def drawn(initializer, shape=KERNEL, name="w"):
    parameter = nn.Parameter(name, shape=shape)
    parameter.initialize(default_init=initializer)
    return parameter.data().asnumpy()


@pytest.mark.parametrize(
    ("initializer", "bound"),
    [
        (None, 0.07),
        (init.Uniform(2), 2),
        (init.Xavier(), (3 / 450) ** 0.5),
        (init.Xavier(factor_type="in", magnitude=2), (2 / 540) ** 0.5),
        (init.Xavier(factor_type="out"), (3 / 360) ** 0.5),
    ],
)
def test_uniform_initializers_fill_their_range(initializer, bound):
    values = drawn(initializer)
    assert_allclose([values.min(), values.max(), values.std()], [-bound, bound, bound / 3**0.5], rtol=0.02)


@pytest.mark.parametrize(
    ("initializer", "variance"),
    [("normal", 1e-4), (init.Xavier("gaussian"), 3 / 450), (init.MSRAPrelu(), 2 / (1.0625 * 450))],
)
def test_normal_initializers_have_their_variance_and_tails(initializer, variance):
    values = drawn(initializer)
    assert_allclose(np.mean(values**2), variance, rtol=0.04)
    assert np.abs(values).max() > 3 * variance**0.5


@pytest.mark.parametrize("shape", [(3, 2, 4), (8, 3)])
def test_orthogonal_has_equal_singular_values(shape):
    matrix = drawn(init.Orthogonal(2, "normal"), shape).reshape(shape[0], -1)
    assert_allclose(np.linalg.svd(matrix, compute_uv=False), [2, 2, 2], rtol=1e-5)


def test_a_subclass_runs_unrecorded_and_can_be_registered():
    @init.register
    class Counting(init.Initializer):
        def _init_weight(self, name, array):
            array[:] = nd.arange(array.size) + autograd.is_recording()

    with autograd.record():
        assert drawn("counting", (3,), "x_bias").tolist() == [0, 1, 2]


def test_weights_do_not_depend_on_random_operators_before_them():
    random.seed(1)
    first = drawn(None)
    random.seed(1)
    nd.random.uniform(shape=3)
    assert np.array_equal(drawn(None), first)
    assert not np.array_equal(drawn(None), first)


def test_mixed_and_load_choose_by_name():
    mixed = init.Mixed(["a", "b"], [init.Constant(2), "ones"])
    load = init.Load({"arg:c": nd.array([7])}, default_init=mixed)
    assert [drawn(load, (1,), name).item() for name in ("a_bias", "b", "c")] == [2, 1, 7]
    with pytest.raises(ArgumentError, match="matches 'd'"):
        drawn(load, (1,), "d")
    with pytest.raises(ShapeError, match=r"'c' has shape \(2,\)"):
        drawn(load, (2,), "c")


def test_a_direct_call_follows_the_name():
    array = nd.full(1, 9)
    for name, expected in {"a_bias": 0, "a_gamma": 1, "a_weight": 5}.items():
        init.Constant(5)(init.InitDesc(name), array)
        assert array.asscalar() == expected


def test_dumps_is_mxnets_text_and_builds_an_equal_initializer():
    text = '["msraprelu", {"factor_type": "in", "slope": 0.25}]'
    assert init.MSRAPrelu("in").dumps() == text
    assert init.create(text) == init.MSRAPrelu("in") != init.MSRAPrelu()


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match="Unknown initializer 'glorot'"):
        drawn("glorot")
    with pytest.raises(ShapeError, match=r"'w' has shape \(3,\)"):
        drawn(init.Xavier(), (3,))
