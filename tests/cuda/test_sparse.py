"""Sparse arrays and their training on a GPU, against what MXNet gave on a CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike.core.state import override
from tests.frontend.sparse import scenarios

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


@pytest.mark.parametrize("hybridize", [False, True])
def test_training_on_two_gpus_ends_at_mxnets_weights(hybridize, machine):
    net, trainer = scenarios.begun(mx, "Embedding", "adam", [mx.gpu(1), mx.gpu(0)])
    net.hybridize(hybridize)
    assert_allclose(scenarios.train(mx, net, trainer), MXNET["Embedding adam"], atol=1e-5)
