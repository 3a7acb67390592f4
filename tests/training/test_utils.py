import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import nd
from gluonlike.training.utils import clip_global_norm, split_and_load, split_data


def test_clipping_spans_contexts_and_element_types():
    arrays = [nd.array([3]), nd.array([4], mx.cpu(1)), nd.array([12], dtype="float64")]
    norm = clip_global_norm(arrays, 6.5, check_isfinite=False)
    assert norm.asnumpy().tolist() == [13]
    assert_allclose([array.asscalar() for array in arrays], [1.5, 2, 6], rtol=1e-6)


@pytest.mark.parametrize(("value", "after"), [(np.nan, [np.nan, np.nan]), (np.inf, [np.nan, 0])])
def test_a_norm_that_is_not_finite_warns(value, after):
    array = nd.array([value, 4])
    with pytest.warns(UserWarning, match="nan or inf"):
        assert_array_equal(clip_global_norm([array], 1), value)
    assert_array_equal(array, after)


@pytest.mark.parametrize(("size", "axis"), [(8, 0), (8, -1), (2, 0)])
def test_an_uneven_split_favours_the_first_parts(size, axis):
    data = np.arange(size * size).reshape(size, size)
    parts = split_data(nd.array(data), 3, axis, even_split=False)
    for part, expected in zip(parts, np.array_split(data, 3, axis), strict=True):
        assert_array_equal(part, expected)
    with pytest.raises(mx.MXNetError, match="even_split=False"):
        split_data(nd.array(data), 3, axis)


def test_each_part_lands_on_its_context():
    parts = split_and_load(np.arange(4), [mx.cpu(2), mx.cpu(1)])
    assert [(part.context, part.asnumpy().tolist()) for part in parts] == [
        (mx.cpu(2), [0, 1]),
        (mx.cpu(1), [2, 3]),
    ]


def test_parameters_are_not_taken_for_their_gradients():
    parameters = mx.nn.Dense(2).collect_params()
    for mistake in parameters, parameters.values():
        with pytest.raises(mx.MXNetError, match=r"parameter\.grad\(\)"):
            clip_global_norm(mistake, 1)
