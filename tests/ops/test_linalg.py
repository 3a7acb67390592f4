"""What the operator table cannot check: symmetric inputs, single results, and degenerate matrices."""

import numpy as np
import pytest

from gluonlike import autograd, nd, sym

RANDOM = np.random.RandomState(0)
FACTORS, WEIGHTS, DIRECTION = RANDOM.standard_normal((3, 2, 3, 3))


def wide(values):
    return nd.array(values, dtype="float64")


def gradient(function, values):
    x = wide(values)
    x.attach_grad()
    with autograd.record():
        y = function(x)
    y.backward()
    return y.asnumpy(), x.grad.asnumpy()


def definite(x):
    return nd.linalg.syrk(x) + wide(np.eye(3))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: nd.linalg.potrf(definite(x)),
        lambda x: nd.linalg.syevd(definite(x))[0],
        lambda x: nd.linalg.syevd(definite(x))[1].expand_dims(-1) ** 2,
        lambda x: nd.linalg.gelqf(x)[0],
        lambda x: nd.linalg.gelqf(x)[1],
    ],
    ids=["potrf", "eigenvectors", "eigenvalues", "Q", "L"],
)
def test_each_factor_alone_matches_finite_differences(function, order):
    def scalar(x):
        total = (function(x) * wide(WEIGHTS)).sum()
        return (
            total if order == 1 else (autograd.grad(total, [x], create_graph=True)[0] * wide(WEIGHTS)).sum()
        )

    ahead, behind = (gradient(scalar, FACTORS + step * DIRECTION)[0][0] for step in (1e-6, -1e-6))
    slope = (gradient(scalar, FACTORS)[1] * DIRECTION).sum()
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_equal_eigenvalues_have_a_finite_gradient():
    # The eigenvalues add up to the trace.
    assert np.array_equal(gradient(lambda x: nd.linalg.syevd(x)[1], np.eye(3))[1], np.eye(3))


def test_nan_spoils_only_its_own_matrix():
    batch = np.array([[[2, 0], [0, 3]], [[np.nan, 0], [0, 1]]])
    for result, expected in [
        (nd.linalg.syevd(wide(batch))[1].asnumpy(), [2, 3]),
        (nd.linalg.inverse(wide(batch)).asnumpy(), [[1 / 2, 0], [0, 1 / 3]]),
        (gradient(nd.linalg.det, batch)[1], [[3, 0], [0, 2]]),
    ]:
        np.testing.assert_allclose(result[0], expected)
        assert np.isnan(result[1]).any()


def test_a_zero_on_the_diagonal_solves_to_infinity_as_in_mxnet():
    solution = nd.linalg.trsm(nd.array([[0, 0], [2, 4]]), nd.ones((2, 1)))
    assert solution.asnumpy().tolist() == [[np.inf], [-np.inf]]


@pytest.mark.parametrize("name", ["potrf", "potri", "inverse", "syrk"])
def test_an_empty_batch_stays_empty(name):
    assert getattr(nd.linalg, name)(nd.zeros((0, 2, 2))).shape == (0, 2, 2)


def test_nodes_are_named_as_in_mxnet():
    x = sym.var("x")
    assert sym.linalg.gelqf(x, name="lq").list_outputs() == ["lq_output0", "lq_output1"]
    assert sym.linalg.gemm2(x, x).name.rstrip("0123456789") == "gemm"
    assert sym.linalg_potrf(x).name.rstrip("0123456789") == "linalg_potrf"
