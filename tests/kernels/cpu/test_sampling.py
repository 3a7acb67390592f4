import numpy as np
import scipy.stats

from gluonlike import nd, nn, random


def test_many_normal_draws_are_normal_and_independent():
    random.seed(0)
    first, second = (nd.random.normal(3, 2, shape=400_000).asnumpy().astype(np.float64) for _ in range(2))
    assert scipy.stats.kstest(first, "norm", (3, 2)).pvalue > 0.01
    assert 10 <= (np.abs(first - 3) > 4 * 2).sum() <= 45  # 25 are expected.
    for pair in (first[:200_000], first[200_000:]), (first[1:], first[:-1]), (first, second):
        for power in 1, 2:
            assert scipy.stats.pearsonr(*((each - 3) ** power for each in pair)).pvalue > 0.001


def test_many_uniform_draws_are_even_and_never_reach_the_upper_bound():
    random.seed(0)
    draws = nd.random.uniform(-1, 3, shape=400_000).asnumpy()
    assert scipy.stats.kstest(draws, "uniform", (-1, 4)).pvalue > 0.01
    assert scipy.stats.pearsonr(draws[1:], draws[:-1]).pvalue > 0.001
    coarse = nd.random.uniform(2**24, 2**24 + 6, shape=40_000).asnumpy()
    assert (np.unique(coarse) - 2**24).tolist() == [0, 2, 4]


def test_a_seed_gives_the_same_bits_eagerly_and_hybridized_at_any_size():
    block = nn.HybridLambda(lambda F, x: F.random.normal_like(x) + F.random.uniform_like(x))
    sizes, draws = [5, 32_767, 32_768, 40_001, 50_003, 7], []
    for active in False, True:
        block.hybridize(active)
        random.seed(1)
        draws.append([block(nd.zeros(size)).asnumpy() for size in sizes])
    np.testing.assert_equal(*draws)
    assert "kernel draws" in block.explain()
