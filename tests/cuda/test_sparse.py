"""Sparse arrays and their training on a GPU, against what MXNet gave on a CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike.core.state import override
from tests.array.sparse import scenarios

MXNET = dict(np.load(scenarios.RECORDED))


@pytest.fixture(autouse=True, params=["reference", "kernels"])
def way(request):
    with override(use_kernels=request.param == "kernels"):
        yield


@pytest.mark.parametrize("expression", scenarios.EXPRESSIONS)
def test_results_are_mxnets(expression, gpu):
    with gpu:
        result = scenarios.evaluate(mx, expression)
    assert (result.context, result.stype) == (gpu, MXNET[f"{expression} | stype"])
    assert_allclose(result.asnumpy(), MXNET[f"{expression} | dense"], rtol=1e-5)


def assigned(x):
    x[[1, 1], [2, 5]] = 7
    return x


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
def test_what_keeps_to_the_stored_values_gives_numpys_results(stype, gpu):
    values = np.zeros((40, 20), np.float32)
    values[1, 2], values[7, 2], values[7, 3] = 3, -4, 5
    x = mx.nd.array(values, gpu).tostype(stype)
    for result, expected in [
        (x.mean(axis=0), values.mean(0)),
        (x.min(axis=1), values.min(1)),
        (x.argmax(axis=0), values.argmax(0)),
        (x.norm(axis=0), np.linalg.norm(values, axis=0)),
        (x.T, values.T),
        (x[::-1, 2:4], values[::-1, 2:4]),
        (x[[7, 1]], values[[7, 1]]),
        (x[:, 2], values[:, 2]),
        (x.tostype("csr").tostype("row_sparse"), values),
        (mx.nd.dot(x, x, transpose_a=True), values.T @ values),
        (assigned(x.copy()), assigned(values.copy())),
    ]:
        assert result.context == gpu
        assert_allclose(result.asnumpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("hybridize", [False, True])
def test_training_on_two_gpus_ends_at_mxnets_weights(hybridize, machine):
    net, trainer = scenarios.begun(mx, "Embedding", "adam", [mx.gpu(1), mx.gpu(0)])
    net.hybridize(hybridize)
    assert_allclose(scenarios.train(mx, net, trainer), MXNET["Embedding adam"], atol=1e-5)
