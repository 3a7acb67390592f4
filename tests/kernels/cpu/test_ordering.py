import math

import numpy as np
import pytest

from gluonlike import nd
from tests.ops.forcing import kernels_at_any_size

AWKWARD = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 1, -1]


def python_order(line, ascending):
    return sorted(
        range(len(line)),
        key=lambda at: (1, 0) if math.isnan(line[at]) else (0, line[at]),
        reverse=not ascending,
    )


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize(("k", "kernel"), [(1, "top_k"), (6, "top_k"), (150, "order")])
@pytest.mark.parametrize("axis", [0, 1])
def test_top_k_keeps_ties_in_order_and_counts_nan_as_largest(axis, k, kernel, ascending):
    random = np.random.default_rng(k)
    lines = random.integers(-40, 40, (40, 203)).astype(np.float32)
    is_awkward = random.random(lines.shape) < np.linspace(0, 1, 40)[:, None] ** 4
    lines[is_awkward] = random.choice(AWKWARD, is_awkward.sum())
    lines[0], lines[1], lines[2], lines[3] = (
        np.arange(203),
        -np.arange(203),
        np.nan,
        random.choice([0.0, -0.0], 203),
    )
    with kernels_at_any_size() as ran:
        chosen = nd.topk(nd.array(np.moveaxis(lines, 1, axis)), axis, k, is_ascend=ascending).asnumpy()
    assert kernel in ran
    assert np.moveaxis(chosen, axis, 1).tolist() == [
        python_order(line, ascending)[:k] for line in lines.tolist()
    ]


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_of_columns_treat_ties_and_nan_as_numpy_does(name):
    values = np.random.default_rng(0).choice(AWKWARD, (2, 4, 301)).astype(np.float32)
    with kernels_at_any_size() as ran:
        result = getattr(nd, name)(nd.array(values), axis=1).asnumpy()
    assert ran & {"extreme", "argmax"}
    np.testing.assert_array_equal(result, getattr(np, name)(values, 1))
