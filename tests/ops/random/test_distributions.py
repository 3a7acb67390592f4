"""Samplers against SciPy's distributions, from NumPy's generator and from the one that GPUs use."""

import numpy as np
import pytest
from scipy import stats

import gluonlike as mx
from gluonlike import autograd, nd, sym
from gluonlike.errors import ArgumentError
from gluonlike.ops.random import distributions, sampling
from gluonlike.ops.random.sampling import CounterGenerator

COUNT = 3000
EXPECTED = [
    ("uniform", (-1, 3), stats.uniform(-1, 4)),
    ("normal", (2, 0.5), stats.norm(2, 0.5)),
    ("gamma", (0.3, 2), stats.gamma(0.3, scale=2)),
    ("gamma", (9, 0.5), stats.gamma(9, scale=0.5)),
    ("exponential", (4,), stats.expon(scale=4)),
    ("poisson", (0.7,), stats.poisson(0.7)),
    ("poisson", (900,), stats.poisson(900)),
    ("negative_binomial", (3, 0.4), stats.nbinom(3, 0.4)),
    ("generalized_negative_binomial", (3, 0.5), stats.nbinom(2, 0.4)),
    ("generalized_negative_binomial", (3, 0), stats.poisson(3)),
]


@pytest.fixture(autouse=True, params=["numpy", "counters"])
def source(request, monkeypatch):
    mx.random.seed(1)
    if request.param == "counters":
        for module in distributions, sampling:
            monkeypatch.setattr(module, "generator", CounterGenerator)


def assert_follows(samples, distribution):
    """The bound of Dvoretzky, Kiefer and Wolfowitz, at a level of 1e-4, holds for counts too."""
    points, counts = np.unique(samples.astype(float), return_counts=True)
    distance = abs(counts.cumsum() / samples.size - distribution.cdf(points)).max()
    assert distance < np.sqrt(np.log(2e4) / (2 * samples.size))


@pytest.mark.parametrize(("name", "parameters", "distribution"), EXPECTED)
def test_every_form_follows_the_distribution(name, parameters, distribution):
    sampler = getattr(nd.random, name)
    assert_follows(sampler(*parameters, COUNT).asnumpy(), distribution)
    # The first row has other parameters, which must not reach the second.
    rows = sampler(*(nd.array([1, value]) for value in parameters), COUNT)
    assert rows.shape == (2, COUNT)
    assert_follows(rows[1].asnumpy(), distribution)
    options = (1 / parameters[0],) if name == "exponential" else parameters
    assert_follows(getattr(nd.random, f"{name}_like")(nd.zeros(COUNT), *options).asnumpy(), distribution)


def test_a_seed_repeats_the_draws_and_calls_differ():
    first, second = (mx.random.gamma(2, shape=5).asnumpy() for _ in range(2))
    mx.random.seed(1)
    assert mx.random.gamma(2, shape=5).asnumpy().tolist() == first.tolist() != second.tolist()


def test_rounding_never_reaches_an_upper_bound_in_an_array():
    assert nd.random.uniform(nd.zeros(1), nd.ones(1), 20000, "float16").asnumpy().max() < 1


def test_out_gives_the_shape_and_the_type():
    out = nd.zeros((2, 3), dtype="float64")
    assert nd.random.exponential(out=out) is out
    assert out.asnumpy().all()


def test_symbols_take_numbers_or_symbols_as_parameters():
    assert sym.random.poisson(0, (2,)).eval()[0].asnumpy().tolist() == [0, 0]
    drawn = sym.random.normal(sym.var("mu"), sym.var("sigma"), (2,))
    assert drawn.eval(mu=nd.array([3, 4]), sigma=nd.zeros(2))[0].asnumpy().tolist() == [[3, 3], [4, 4]]


def test_bad_parameters_are_named():
    with pytest.raises(ArgumentError, match="low and high to be both arrays or both numbers"):
        nd.random.uniform(nd.zeros(2), 1)
    with pytest.raises(ArgumentError, match="a scale above 0"):
        nd.random.exponential(0)


def test_shuffle_gives_each_order_of_whole_rows_equally_often():
    rows = nd.array([[0, 10], [1, 11], [2, 12]])
    results = np.array([nd.random.shuffle(rows).asnumpy() for _ in range(300)])
    assert (results[..., 1] == results[..., 0] + 10).all()
    orders, counts = np.unique(results[..., 0], axis=0, return_counts=True)
    assert np.sort(orders).tolist() == [[0, 1, 2]] * 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_shuffle_sends_each_gradient_back_to_its_row():
    data = nd.arange(6)
    data.attach_grad()
    with autograd.record():
        shuffled = nd.shuffle(data)
    shuffled.backward(shuffled)
    assert data.grad.asnumpy().tolist() == [0, 1, 2, 3, 4, 5]


def test_unique_zipfian_matches_drawing_until_enough_differ():
    samples, tries = (each.asnumpy() for each in nd._internal._sample_unique_zipfian(4, (COUNT, 3)))
    assert (np.diff(np.sort(samples)) > 0).all()
    draws = np.random.default_rng(0).choice(4, (COUNT, 80), p=np.diff(np.log(np.arange(1, 6))) / np.log(5))
    last = np.array([np.sort(np.unique(row, return_index=True)[1])[2] for row in draws])
    assert stats.ks_2samp(tries, last + 1, method="asymp").pvalue > 0.001
    assert stats.ks_2samp(samples[:, 2], draws[range(COUNT), last], method="asymp").pvalue > 0.001
