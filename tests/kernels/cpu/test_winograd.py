import numpy as np
import pytest

from gluonlike import nd, nn
from gluonlike.kernels.cpu.conv import winograd


@pytest.fixture
def convolve(monkeypatch):
    """A 3x3 convolution in float32, which must go through Winograd's method, and the same in float64."""
    launches, launch = [], winograd.launch_winograd
    monkeypatch.setattr(winograd, "launch_winograd", lambda *a, **k: launches.append(launch(*a, **k)))

    def both(image, weight):
        block = nn.HybridLambda(
            lambda F, x, w: F.Convolution(
                x, w, kernel=(3, 3), pad=(1, 1), num_filter=len(weight), no_bias=True
            )
        )
        block.hybridize()
        results = [block(nd.array(image, dtype=t), nd.array(weight, dtype=t)) for t in ("float32", "float64")]
        assert len(launches) == 1
        return [result.asnumpy() for result in results]

    return both


def operands():
    generator = np.random.default_rng(0)
    image = np.maximum(generator.normal(size=(1, 256, 15, 14)), 0)
    return image.astype("float32"), generator.normal(size=(130, 256, 3, 3)).astype("float32")


def test_the_error_is_far_below_one_part_in_ten_thousand(convolve):
    got, exact = convolve(*operands())
    assert np.abs(got - exact).max() < 1e-5 * exact.std()


def test_nan_reaches_only_the_windows_that_hold_it(convolve):
    image, weight = operands()
    image[0, 3, 5, 8] = np.nan
    got, _ = convolve(image, weight)
    expected = np.zeros(got.shape, bool)
    expected[:, :, 4:7, 7:10] = True
    np.testing.assert_array_equal(np.isnan(got), expected)


@pytest.mark.parametrize("spoiled", ["pixels", "weights", "everything"])
def test_infinities_give_what_the_direct_sum_gives(convolve, spoiled):
    image, weight = operands()
    if spoiled == "pixels":
        image[0, 3, 5, 8] = image[0, 255, 14, 0] = -np.inf
        image[0, 7, 6, 10] = np.inf
    elif spoiled == "weights":
        weight[129, 200, 0, 1], weight[3, 0, 1, 1] = np.inf, np.nan
    else:
        image[:] = np.inf
    got, exact = convolve(image, weight)
    np.testing.assert_allclose(got, exact, atol=1e-3)


def test_finite_pixels_whose_transform_overflows_stay_finite(convolve):
    image, weight = operands()
    image[0, 0, 4, 3:6], weight[:, 0] = (3e38, 0, -3e38), [1 / 2, 1 / 4, 1 / 8]
    got, exact = convolve(image, weight)
    np.testing.assert_allclose(got, exact, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("size", "stride", "pad", "phases"), [(4, 2, 1, 4), (3, 1, 0, 1), (6, 2, 2, 4)])
def test_each_phase_of_a_transposed_convolution_uses_the_method(monkeypatch, size, stride, pad, phases):
    launches, launch = [], winograd.launch_winograd
    monkeypatch.setattr(winograd, "launch_winograd", lambda *a: launches.append(launch(*a)))
    generator = np.random.default_rng(0)
    arrays = generator.normal(size=(3, 131, 9, 12)), generator.normal(size=(131, 130, size, size))
    arrays[0][1, 130, 4, 11] = -np.inf
    options = {"kernel": (size, size), "stride": (stride, stride), "pad": (pad, pad), "num_filter": 130}
    got, exact = (
        nd.Deconvolution(*(nd.array(array, dtype=dtype) for array in arrays), **options).asnumpy()
        for dtype in ("float32", "float64")
    )
    assert len(launches) == phases
    assert np.isinf(exact).any()
    np.testing.assert_allclose(got, exact, rtol=0, atol=1e-5 * exact[0].std())
