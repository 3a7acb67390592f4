import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd
from gluonlike.core.state import override
from tests.kernels.support import for_targets

COUNT = 200_003
NOISE = 5 / COUNT**0.5
"""Five standard deviations of a mean or a correlation."""


def masks(p, count=1):
    mx.random.seed(3)
    return [nd.Dropout(nd.ones(COUNT), p=p, mode="always").asnumpy() for _ in range(count)]


@for_targets()
@pytest.mark.parametrize("p", [1e-4, 0.3, 1])
def test_the_kernel_draws_the_mask_of_the_reference(target, p):
    with override(use_kernels=False):
        expected = masks(p)
    np.testing.assert_array_equal(masks(p), expected)


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_elements_drop_independently_at_the_given_rate(p):
    first, second = (mask == 0 for mask in masks(p, count=2))
    assert abs(first.mean() - p) < NOISE * (p * (1 - p)) ** 0.5
    others = [second, *(np.roll(first, lag) for lag in (1, 2, 16, 200, 1 << 14, 1 << 16))]
    assert max(abs(np.corrcoef(first, other)[0, 1]) for other in others) < NOISE
