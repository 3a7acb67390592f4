import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.ops.random.sampling import CounterGenerator

COUNT = 20_000
SAMPLERS = {
    "uniform": (lambda: nd.random.uniform(-1, 3, COUNT), stats.uniform(-1, 4)),
    "normal": (lambda: nd.random.normal(2, 3, COUNT), stats.norm(2, 3)),
    "wide integers": (
        lambda: nd.random.randint(-(2**63), 2**62, COUNT, "int64"),
        stats.uniform(-(2.0**63), 3 * 2.0**62),
    ),
}


def test_words_are_those_of_splitmix64():
    generator = CounterGenerator(np, np.array([1234567]))
    words = [*generator.words((1,)), *generator.words((2,))]
    assert words == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@pytest.mark.parametrize(("low", "high"), [(-3, 4), (0, 2**32 + 1), (-(2**63), 2**63 - 1)])
def test_integers_scale_a_fraction_exactly(low, high):
    upper, lower = CounterGenerator(np, np.array([5])).words((2, 200)).tolist()
    expected = [low + ((a << 64 | b) * (high - low) >> 128) for a, b in zip(upper, lower, strict=True)]
    assert CounterGenerator(np, np.array([5])).integers(low, high, (200,), np.int64).tolist() == expected


@pytest.mark.parametrize("name", SAMPLERS)
def test_samples_follow_their_distribution_and_their_seed(name, gpu):
    sample, distribution = SAMPLERS[name]
    with gpu:
        mx.random.seed(1)
        first, second = sample().asnumpy(), sample().asnumpy()
        mx.random.seed(1)
        assert_array_equal(sample().asnumpy(), first)
    assert stats.kstest(first.astype(float), distribution.cdf).pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


def test_classes_are_drawn_in_proportion(gpu):
    mx.random.seed(2)
    draws = nd.random.multinomial(nd.array([[0.2, 0, 0.8], [0, 1, 0]], gpu), COUNT).asnumpy()
    shares = [np.bincount(row, minlength=3) / COUNT for row in draws]
    np.testing.assert_allclose(shares, [[0.2, 0, 0.8], [0, 1, 0]], rtol=0.05)


def test_a_seed_gives_the_same_weights_and_dropout_on_every_device(gpu):
    def draw(ctx):
        mx.random.seed(3)
        layer = nn.Dense(4, in_units=5)
        layer.initialize(mx.init.Xavier(), ctx)
        return nd.Dropout(layer.weight.data(), mode="always").asnumpy()

    assert_array_equal(draw(gpu), draw(mx.cpu()))
