"""The kernels for images. The references that they must equal are held to MXNet's OpenCV elsewhere."""

import numpy as np
import pytest
from gluonlike.gluon.data.vision import transforms

from gluonlike import autograd, image, nd, nn
from gluonlike.core import dispatch
from gluonlike.core.state import override
from gluonlike.kernels.cpu.llvm.function import LOADED
from gluonlike.kernels.cpu.program import Program
from tests.kernels.support import for_targets
from tests.ops.cases.image import LUMA
from tests.ops.forcing import kernels_at_any_size, watching_references


def random_image(random, height, width, channels, dtype):
    return nd.array(
        random.choice([0, 255, *random.uniform(0, 255, 6)], (height, width, channels)), dtype=dtype
    )


def assert_crops_equal_the_reference(dtype, methods, count):
    random = np.random.default_rng(0)
    with kernels_at_any_size() as ran:
        for _ in range(count):
            x, y, width, height = random.integers([0, 0, 1, 1], [4, 4, 40, 40]).tolist()
            size = random.integers(1, 40, 2).tolist()
            if random.random() < 0.3:  # Whole factors have ties to round.
                width, height = np.multiply(size, random.choice([2, 6])).tolist()
            source = random_image(random, y + height, x + width, random.choice([1, 3, 3, 19]), dtype)
            arguments = source, x, y, width, height, size, int(random.choice(methods))
            with override(use_kernels=False):
                expected = image.fixed_crop(*arguments).asnumpy()
            np.testing.assert_array_equal(
                image.fixed_crop(*arguments).asnumpy(), expected, str(arguments[1:])
            )
    assert "resized_crop" in ran


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_every_method_resizes_crops_to_the_bits_of_the_reference(dtype):
    assert_crops_equal_the_reference(dtype, range(5), 150)


@for_targets()
def test_every_target_resizes_bytes_to_the_bits_of_the_reference(target):
    assert_crops_equal_the_reference("uint8", [1], 20)


def test_an_infinite_pixel_spoils_only_the_results_that_weigh_it():
    source = np.ones((20, 30, 3), np.float32)
    source[10, 10] = np.inf
    result = image.imresize(nd.array(source), 10, 20).asnumpy()
    assert np.argwhere(result[..., 0] != 1).tolist() == [[10, 3]]


def test_augmenting_runs_on_kernels_and_builds_nothing_for_new_sizes(monkeypatch):
    steps = transforms.RandomResizedCrop(48, scale=(0.5, 0.9)), transforms.RandomFlipLeftRight()
    steps += transforms.RandomColorJitter(0.4, 0.4, 0.4, 0.1), transforms.RandomLighting(0.1)
    augment = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(0.5, 0.2)])
    random = np.random.default_rng(1)
    dispatch.forget_prepared_calls()  # Or they might reach their limit midway.
    augment(random_image(random, 90, 100, 3, "uint8"))
    compiled = len(LOADED)
    monkeypatch.setattr(Program, "__init__", None)  # Nor may a program be linked.
    with watching_references() as passed_over:
        for height in range(80, 100):
            assert augment(random_image(random, height, 190 - height, 3, "uint8")).shape == (3, 48, 48)
    assert (len(LOADED), passed_over) == (compiled, set())


def test_contrast_takes_the_mean_of_an_image_of_several_blocks():
    source = np.random.default_rng(2).uniform(0, 255, (131, 97, 3)) * np.linspace(0, 1, 131)[:, None, None]
    result = nd.image.random_contrast(nd.array(source), 0.25, 0.25).asnumpy()
    np.testing.assert_allclose(result, 0.25 * source + 0.75 * (source @ LUMA).mean(), rtol=1e-5)


@pytest.mark.parametrize(
    "scale",
    [
        lambda F, x: F.UpSampling(x, scale=3, sample_type="nearest"),
        lambda F, x: F.contrib.BilinearResize2D(x, height=13, width=4, align_corners=False),
    ],
)
def test_scaling_between_convolutions_stays_channels_last(scale):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(19, 1), nn.HybridLambda(scale), nn.Conv2D(2, 1))
    net.initialize()
    x = nd.random.uniform(shape=(2, 3, 5, 7))
    x.attach_grad()

    def result_and_gradient():
        with autograd.record():
            result = net(x)
        result.backward(result)
        return result.asnumpy(), x.grad.asnumpy()

    with override(use_kernels=False):
        expected = result_and_gradient()
    net.hybridize()
    for actual, wanted in zip(result_and_gradient(), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-7)
    assert "channels_last=True" in net.explain()
    assert "channels_last=False" not in net.explain()
