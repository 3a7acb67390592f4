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


@pytest.mark.parametrize(
    "loss", [gluon.loss.SigmoidBCELoss(), gluon.loss.LogisticLoss(label_format="binary")]
)
def test_a_logit_of_zero_has_the_true_gradient(loss):
    logits = nd.zeros(2)
    logits.attach_grad()
    with mx.autograd.record():
        loss(logits, nd.array([0, 1])).backward()
    assert_allclose(logits.grad.asnumpy(), [0.5, -0.5])


def test_the_full_poisson_loss_takes_a_count_of_zero():
    assert_allclose(gluon.loss.PoissonNLLLoss(compute_full=True)(nd.zeros(2), nd.array([0, 1])), [1])


@pytest.mark.parametrize("hybridize", [False, True])
def test_sdml_honours_its_weight_and_batch_axis(hybridize):
    first, second = values(0, 3, 4), values(1, 3, 4)
    expected = -2 * log_softmax(-((first[:, None] - second) ** 2).sum(2), axis=1).diagonal()
    loss = gluon.loss.SDMLLoss(smoothing_parameter=0, weight=2, batch_axis=1)
    loss.hybridize(hybridize)
    assert_allclose(loss(nd.array(first.T), nd.array(second.T)), expected, rtol=1e-5)


def test_the_cosine_of_a_zero_vector_is_zero_when_hybridized():
    loss = gluon.loss.CosineEmbeddingLoss()
    loss.hybridize()
    assert_allclose(
        loss(nd.array([[0, 0], [3, 4]]), nd.array([[1, 0]] * 2), nd.array([1, -1])), [[1], [0.6]], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gluon.loss.CTCLoss("NCT"), "NCT"),
        (lambda: gluon.loss.LogisticLoss(label_format="bits"), "bits"),
        (lambda: gluon.loss.HuberLoss(0), "rho"),
        (lambda: gluon.loss.SDMLLoss()(nd.ones((1, 2)), nd.ones((1, 2))), "2 samples"),
    ],
)
def test_impossible_options_are_refused(make, message):
    with pytest.raises(mx.MXNetError, match=message):
        make()
