import numpy as np
import pytest
from scipy import stats

from gluonlike import autograd, nd
from gluonlike.core import rng
from gluonlike.errors import ArgumentError

COUNT = 20000


@pytest.fixture(autouse=True)
def seeded():
    rng.seed(1)


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: nd.random_uniform(-1, 3, COUNT), stats.uniform(-1, 4)),
        (lambda: nd.random_normal(2, 0.5, COUNT), stats.norm(2, 0.5)),
    ],
    ids=["uniform", "normal"],
)
def test_samples_follow_their_distribution_and_their_seed(draw, distribution):
    first, second = draw().asnumpy(), draw().asnumpy()
    assert stats.kstest(first, distribution.cdf).pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    rng.seed(1)
    np.testing.assert_array_equal(draw().asnumpy(), first)


def test_rounding_never_reaches_the_upper_bound_of_uniform():
    assert nd.random_uniform(0, 1, COUNT, dtype="float16").asnumpy().max() < 1


def test_randint_covers_its_range_evenly():
    numbers, counts = np.unique(nd.random_randint(-2, 3, COUNT).asnumpy(), return_counts=True)
    assert numbers.tolist() == [-2, -1, 0, 1, 2]
    assert stats.chisquare(counts).pvalue > 0.001


def test_multinomial_draws_each_row_by_its_own_probabilities():
    probabilities = np.array([[0.2, 0, 0.8], [0, 0.9, 0.1]])
    draws, logarithms = nd.sample_multinomial(nd.array(probabilities), COUNT, get_prob=True)
    for row, drawn, logarithm in zip(probabilities, draws.asnumpy(), logarithms.asnumpy(), strict=True):
        np.testing.assert_allclose(np.bincount(drawn, minlength=3) / COUNT, row, atol=0.01)
        np.testing.assert_allclose(np.exp(logarithm), row[drawn], rtol=1e-6)


@pytest.mark.parametrize("classes", [1, 2, 3, 8, 9, 100])
def test_multinomial_finds_the_one_possible_class_of_each_row(classes):
    assert nd.sample_multinomial(nd.eye(classes), 5).asnumpy().T.tolist() == [list(range(classes))] * 5


def test_multinomial_refuses_a_dtype_that_cannot_number_the_classes():
    with pytest.raises(ArgumentError, match="cannot number 300 classes in uint8"):
        nd.sample_multinomial(nd.ones(300) / 300, dtype="uint8")


def test_dropout_zeroes_a_share_and_scales_the_rest():
    with autograd.train_mode():
        result = nd.Dropout(nd.ones(COUNT), p=0.2).asnumpy()
    assert np.unique(result).tolist() == [0, 1.25]
    assert (result == 0).mean() == pytest.approx(0.2, abs=0.01)


def test_dropout_shares_its_mask_along_axes():
    with autograd.train_mode():
        result = nd.Dropout(nd.ones((5, 100)), axes=(0,)).asnumpy()
    assert (result == result[0]).all()
    assert np.unique(result).tolist() == [0, 2]


def test_rrelu_draws_slopes_between_its_bounds_in_training():
    with autograd.train_mode():
        result = nd.LeakyReLU(-nd.ones(COUNT), act_type="rrelu", lower_bound=0.1, upper_bound=0.3)
    assert stats.kstest(-result.asnumpy(), stats.uniform(0.1, 0.2).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "name", ["uniform", "normal", "gamma", "exponential", "poisson", "negative_binomial"]
)
def test_a_samplers_operator_takes_its_shape_and_type_from_out(name):
    out = nd.full((2, 3), np.nan, dtype="float64")
    assert getattr(nd, f"random_{name}")(out=out) is out
    assert np.isfinite(out.asnumpy()).all()
    assert getattr(nd, f"random_{name}")(shape=()).shape == getattr(nd, f"random_{name}")().shape == (1,)


def test_random_integers_fill_out():
    assert nd.random_randint(7, 8, out=nd.zeros(2, dtype="int64")).asnumpy().tolist() == [7, 7]
