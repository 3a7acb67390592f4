import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

import gluonlike as mx
from gluonlike import gluon, nd
from tests.training.scenarios import values


@pytest.mark.parametrize("axis", [-1, 1])
def test_cross_entropy_survives_large_scores_and_export(tmp_path, axis):
    scores, labels = 1000 * values(0, 3, 5), [4, 0, 2]
    expected = -log_softmax(scores, axis=1)[range(3), labels]
    loss = gluon.loss.SoftmaxCELoss(axis)
    loss.hybridize()
    assert_allclose(loss(nd.array(scores), nd.array(labels)), expected, atol=1e-3)
    imported = gluon.SymbolBlock.imports(loss.export(tmp_path / "loss")[0], ["data0", "data1"])
    assert_allclose(imported(nd.array(scores), nd.array(labels)), expected, atol=1e-3)


@pytest.mark.parametrize("axis", [-1, 1])
def test_cross_entropy_composes_with_free_symbols(axis):
    inputs = [mx.sym.var("scores"), mx.sym.var("labels")]
    block = gluon.SymbolBlock(gluon.loss.SoftmaxCELoss(axis)(*inputs), inputs)
    assert_allclose(block(nd.zeros((1, 2)), nd.zeros(1)), [0.693147], rtol=1e-5)


@pytest.mark.parametrize("loss", [gluon.loss.L1Loss, gluon.loss.L2Loss, gluon.loss.SoftmaxCELoss])
def test_labels_of_the_wrong_size_are_refused(loss):
    with pytest.raises(mx.MXNetError, match=r"\(4,\)"):
        loss()(nd.ones((3, 2)), nd.ones(4))
