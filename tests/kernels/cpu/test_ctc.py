import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.core.state import override
from tests.ops.forcing import kernels_at_any_size


def loss_and_gradient(scores, *others):
    scores = nd.array(scores, dtype=scores.dtype)
    scores.attach_grad()
    with autograd.record():
        loss = nd.CTCLoss(scores, *map(nd.array, others), use_data_lengths=True, use_label_lengths=True)
    loss.backward()
    return loss.asnumpy(), scores.grad.asnumpy()


@pytest.mark.parametrize(("times", "spread"), [(9, 1), (400, 3), (50, 300)])
def test_long_unlikely_and_impossible_transcripts_match_float64(times, spread):
    random = np.random.default_rng(times)
    scores = (spread * random.standard_normal((times, 8, 4))).astype(np.float32)
    labels = random.integers(1, 4, (8, 21))
    steps, lengths = [times, times, 0, 0, 1, 5, times - 1, times], [21, 0, 0, 2, 1, 6, 4, 8]
    with override(use_kernels=False):
        expected = loss_and_gradient(scores.astype(np.float64), labels, steps, lengths)
    with kernels_at_any_size() as ran:
        loss, gradient = loss_and_gradient(scores, labels, steps, lengths)
    assert "ctc" in ran
    np.testing.assert_allclose(loss, expected[0], rtol=1e-5)
    np.testing.assert_allclose(gradient, expected[1], atol=2e-5 * spread)
