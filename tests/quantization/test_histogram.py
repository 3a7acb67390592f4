import numpy as np
import pytest

from gluonlike.quantization.histogram import Histogram
from gluonlike.quantization.scales import quant_params_for


def histogram_of(*batches):
    histogram = Histogram()
    for batch in batches:
        histogram.add(np.asarray(batch, np.float32))
    return histogram


def test_a_percentile_is_numpys_however_the_range_grew():
    batches = [np.random.default_rng(seed).standard_normal(10_000) * 3**seed for seed in range(4)]
    low, high = histogram_of(*batches).percentile_range(99)
    assert -low == high == pytest.approx(np.percentile(np.abs(batches), 99), rel=0.005)


def test_entropy_drops_an_outlier_and_keeps_a_uniform_range():
    def chosen(*batches):
        return histogram_of(*batches).entropy_range(lambda low, high: (high - low) / 255)[1]

    assert 3 < chosen(np.abs(np.random.default_rng(0).standard_normal(200_000)), [40]) < 20
    assert chosen(np.random.default_rng(0).uniform(0, 5, 200_000)) == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize(
    ("low", "dtype", "scale", "zero_point"),
    [
        (0, "auto", 4 / 255, 0),
        (-1, "auto", 4 / 127, 128),
        (0, "int8", 4 / 127, 128),
        (-1, "uint8", 5 / 255, 51),
    ],
)
def test_each_dtype_has_its_scale_and_zero_point(low, dtype, scale, zero_point):
    assert quant_params_for(low, 4, dtype) == (pytest.approx(scale), zero_point)
