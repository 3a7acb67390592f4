"""Each sampler against SciPy's distribution."""

import numpy
import pytest
from scipy import stats

from gluonlike import autograd, nn, np, npx

COUNT = 4000
CONTINUOUS = {
    "uniform": ((-1, 3), stats.uniform(-1, 4)),
    "normal": ((1, 2), stats.norm(1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, scale=numpy.e)),
    "gumbel": ((1, 2), stats.gumbel_r(1, 2)),
    "logistic": ((1, 2), stats.logistic(1, 2)),
    "laplace": ((1, 2), stats.laplace(1, 2)),
    "exponential": ((2,), stats.expon(scale=2)),
    "rayleigh": ((2,), stats.rayleigh(scale=2)),
    "weibull": ((2,), stats.weibull_min(2)),
    "pareto": ((3,), stats.lomax(3)),
    "power": ((3,), stats.powerlaw(3)),
    "gamma": ((0.5, 2), stats.gamma(0.5, scale=2)),
    "chisquare": ((3,), stats.chi2(3)),
    "beta": ((0.5, 2), stats.beta(0.5, 2)),
    "random": ((), stats.uniform()),
    "standard_normal": ((), stats.norm()),
}


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


@pytest.mark.parametrize("as_arrays", [False, True])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_draws_follow_their_distribution(name, as_arrays):
    parameters, distribution = CONTINUOUS[name]
    draws = getattr(np.random, name)(
        *(np.full(2, x) if as_arrays else x for x in parameters), size=(COUNT, 2)
    )
    assert (draws.shape, draws.dtype) == ((COUNT, 2), "float32")
    assert stats.kstest(draws.asnumpy().ravel(), distribution.cdf).pvalue > 1e-3
    assert getattr(np.random, name)(*parameters).shape == ()


@pytest.mark.parametrize(
    "name", [name for name in CONTINUOUS if CONTINUOUS[name][0] and name not in ("beta", "chisquare")]
)
def test_gradients_reach_the_last_parameter_and_a_graph_draws_the_same(name):
    *others, last = CONTINUOUS[name][0]
    block = nn.HybridLambda(lambda F, x: getattr(F.np.random, name)(*others, x, size=5).sum())

    def total(value):
        np.random.seed(1)
        return block(value)

    (x := np.array(last, "float64")).attach_grad()
    slope = (total(x + 1e-6) - total(x - 1e-6)).item() / 2e-6
    block.hybridize()
    with autograd.record():
        total(x).backward()
    assert x.grad.item() == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda: np.random.randint(4, size=COUNT), [0.25] * 4),
        (lambda: np.random.randint(1, 3, COUNT) - 1, [0.5] * 2),
        (lambda: np.random.choice(3, COUNT), [1 / 3] * 3),
        (lambda: np.random.choice(np.arange(3, dtype=int), COUNT, p=[0.2, 0.3, 0.5]), [0.2, 0.3, 0.5]),
        (
            lambda: np.stack([np.random.choice(3, 2, False, [0.2, 0.3, 0.5])[0] for _ in range(300)]),
            [0.2, 0.3, 0.5],
        ),
        (lambda: np.random.multinomial(2, [0.5, 0.1], COUNT)[:, 0], [0.25, 0.5, 0.25]),
        (lambda: np.minimum(np.random.poisson(1, COUNT), 2), [1 / numpy.e, 1 / numpy.e, 1 - 2 / numpy.e]),
        (lambda: npx.random.bernoulli(0.2, size=COUNT, dtype=int), [0.8, 0.2]),
        (lambda: npx.random.bernoulli(logit=np.full(COUNT, numpy.log(3)), dtype=int), [0.25, 0.75]),
    ],
)
def test_outcomes_have_their_probabilities(draw, chances):
    draws = draw().asnumpy()
    assert draws.dtype == "int64"
    assert stats.chisquare(numpy.bincount(draws), numpy.multiply(chances, len(draws))).pvalue > 1e-3


def test_permutations():
    rows = np.arange(40).reshape(20, 2)
    np.random.shuffle(rows)
    for order in rows[:, 0] / 2, np.random.permutation(20), np.random.choice(20, 20, replace=False):
        assert sorted(order.tolist()) == list(range(20)) != order.tolist()
    assert (rows[:, 1] == rows[:, 0] + 1).all()


def test_normal_vectors_have_their_covariance():
    draws = np.random.multivariate_normal(np.array([1, -1]), np.array([[2, 1], [1, 1]]), COUNT).asnumpy()
    numpy.testing.assert_allclose([draws.mean(0), *numpy.cov(draws.T)], [[1, -1], [2, 1], [1, 1]], atol=0.12)


def test_shapes():
    assert (np.random.rand(2, 0).shape, np.random.randn(3).shape, np.random.rand().shape) == (
        (2, 0),
        (3,),
        (),
    )
    assert (
        npx.random.normal_n(np.zeros(2), 1, (4, 3)).shape
        == npx.random.uniform_n(0, np.ones(2), (4, 3)).shape
        == (4, 3, 2)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: np.random.normal(np.zeros(3), size=2), "broadcast"),
        (lambda: np.random.normal(0, np.array([-1])), "scale to be zero or more"),
        (lambda: np.random.weibull(0), "above zero"),
        (lambda: np.random.choice(2, 3, replace=False), "3 of 2"),
        (lambda: np.random.choice(3, 2, False, [1, 0, 0]), "enough"),
        (lambda: np.random.multinomial(1, [0.7, 0.7, 0]), "at most 1"),
        (lambda: np.random.multivariate_normal([0, 0], [[1, 2], [2, 1]]), "semidefinite"),
        (lambda: npx.random.bernoulli(2), "from 0 to 1"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
