import itertools

import numpy as np
import pytest
from scipy.special import softmax

from gluonlike import autograd, nd
from gluonlike.errors import ArgumentError, AutogradError
from gluonlike.training.loss import CTCLoss
from tests.ops.ways import each_way, evaluate


def loss_and_gradient(scores, labels, *lengths, **options):
    data = nd.array(scores, dtype=scores.dtype)
    data.attach_grad()
    with autograd.record():
        loss = nd.ctc_loss(data, nd.array(labels), *map(nd.array, lengths), **options)
    loss.backward()
    return loss.asnumpy(), data.grad.asnumpy()


def test_loss_sums_every_path_that_collapses_to_the_transcript():
    scores = np.random.default_rng(0).standard_normal((5, 3))
    chances, totals = softmax(scores, 1), {}
    for path in itertools.product(range(3), repeat=5):
        transcript = tuple(label for label, _ in itertools.groupby(path) if label)
        totals[transcript] = totals.get(transcript, 0) + chances[range(5), path].prod()
    labels = [[*transcript, *[0] * (7 - len(transcript))] for transcript in totals]
    loss, _ = loss_and_gradient(scores[:, None].repeat(len(totals), 1), labels)
    np.testing.assert_allclose(loss, -np.log(list(totals.values())))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_long_sequence_does_not_underflow(dtype):
    # Each of the T (T + 1) / 2 paths of one label has the probability 10 ** -T.
    loss, gradient = loss_and_gradient(np.zeros((400, 1, 10), dtype), [[3]])
    assert loss.dtype == gradient.dtype == dtype
    np.testing.assert_allclose(loss, 400 * np.log(10) - np.log(200 * 401), rtol=1e-3)
    np.testing.assert_allclose(gradient[:, 0, 5], 0.1, rtol=1e-2)


def test_a_transcript_without_a_path_costs_infinity_and_leaves_the_others_alone():
    loss, gradient = loss_and_gradient(np.zeros((2, 2, 3)), [[1, 1], [1, 2]])
    np.testing.assert_allclose(loss, [np.inf, np.log(9)])
    np.testing.assert_allclose(gradient[:, 0], 0)
    np.testing.assert_allclose(gradient[:, 1], 1 / 3 - np.eye(3)[1:])


def test_padding_is_never_read():
    scores = np.array([[[0.0, 0]], [[np.nan, np.inf]]])
    options = {"use_data_lengths": True, "use_label_lengths": True}
    loss, gradient = loss_and_gradient(scores, [[1, 99]], [1], [1], **options)
    np.testing.assert_allclose(loss, np.log(2))
    np.testing.assert_allclose(gradient[:, 0], [[0.5, -0.5], [0, 0]])


@each_way
def test_no_gradient_comes_from_an_impossible_transcript_or_one_of_weight_zero(way):
    scores = np.zeros((3, 2, 3), "float32")
    scores[2] = np.nan
    loss, labels = CTCLoss(), [[0, 0], [0, 1], [0, 1]]

    def squared(F, scores, labels, weights):
        return F.square(loss(scores, labels, None, None, weights))

    for weight, first in (1, np.inf), (0, 0):
        result, gradient = evaluate(way, squared, scores, labels, [weight, 1, 0])
        np.testing.assert_allclose(result, [first, np.log(9) ** 2, 0], rtol=1e-6)
        np.testing.assert_array_equal(gradient[::2], 0)
        np.testing.assert_allclose(gradient[1], 2 * np.log(9) * (1 / 3 - np.eye(3)[:2]), rtol=1e-5)


@pytest.mark.parametrize(
    ("blank", "label"), [("first", 3), ("first", 0), ("last", 2), ("last", -1), ("last", np.nan)]
)
def test_a_transcript_that_holds_the_blank_or_no_class_is_refused(blank, label):
    with pytest.raises(ArgumentError, match=f"is the blank, but got {label}"):
        loss_and_gradient(np.zeros((2, 1, 3)), [[label]], [1], use_label_lengths=True, blank_label=blank)


def test_a_third_derivative_is_refused():
    data = nd.zeros((2, 1, 3))
    data.attach_grad()
    with autograd.record():
        result = nd.ctc_loss(data, nd.array([[1]]))
        for _ in range(2):
            result = autograd.grad(result * result, [data], create_graph=True)[0]
    with pytest.raises(AutogradError, match="no third"):
        result.backward()
