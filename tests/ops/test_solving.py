import numpy as np
import pytest

from gluonlike import nd


@pytest.mark.parametrize("lower", [True, False])
def test_a_large_batch_of_small_triangles_is_solved(lower):
    numbers = np.random.default_rng(0)
    a, b = numbers.normal(size=(5, 7, 3, 3)) + 5 * np.eye(3), numbers.normal(size=(5, 7, 3, 2))
    solutions = nd.linalg.trsm(nd.array(a), nd.array(b), lower=lower).asnumpy()
    np.testing.assert_allclose(solutions, np.linalg.solve((np.tril if lower else np.triu)(a), b), atol=1e-5)
