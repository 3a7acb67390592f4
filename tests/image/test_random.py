"""The random crops and changes, which can only be compared with their definitions."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from gluonlike.gluon.data.vision import transforms

import gluonlike as mx
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.image.color import SeededJitter
from tests.image.portable import noise
from tests.ops.cases.image import LUMA, turned


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(0)


def test_random_crop_reaches_every_place_and_reports_it():
    image, places = noise(mx, 4, 6, 3), set()
    for _ in range(60):
        part, (x, y, w, h) = mx.image.random_crop(image, (4, 3))
        np.testing.assert_array_equal(part.asnumpy(), image.asnumpy()[y : y + h, x : x + w])
        places.add((x, y, w, h))
    assert places == set(itertools.product(range(3), range(2), [4], [3]))


def test_random_size_crop_spreads_area_evenly_and_ratio_in_the_logarithm():
    image = noise(mx, 200, 200, 1)
    boxes = [mx.image.random_size_crop(image, (1, 1), (0.1, 0.2), (0.25, 4), 0)[1] for _ in range(300)]
    _, _, w, h = np.transpose(boxes)
    np.testing.assert_allclose(np.quantile(w * h / 200**2, [0, 0.5, 1]), [0.1, 0.15, 0.2], atol=0.01)
    np.testing.assert_allclose(np.quantile(np.log2(w / h), [0, 0.25, 0.5, 1]), [-2, -1, 0, 2], atol=0.3)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    ("make", "axis", "share"),
    [
        (transforms.RandomFlipLeftRight, 1, 0.5),
        (transforms.RandomFlipTopBottom, 0, 0.5),
        (lambda: transforms.RandomApply([mx.gluon.nn.Lambda(lambda x: x[::-1])], 0.8), 0, 0.8),
    ],
)
def test_flips_happen_as_often_as_they_should(make, axis, share, hybridize):
    image, block = noise(mx, 3, 5, 3), make()
    block.hybridize(hybridize)
    seen = Counter(block(image).asnumpy().tobytes() for _ in range(200))
    flipped = np.flip(image.asnumpy(), axis).tobytes()
    assert set(seen) == {image.asnumpy().tobytes(), flipped}
    assert seen[flipped] / 200 == pytest.approx(share, abs=0.1)


def test_jitter_is_the_four_changes_in_some_order(monkeypatch):
    """With the amounts pinned, each result is that of an order, and all that can be told apart occur."""
    table_of, uniform = SeededJitter.forward, mx.ops.random.sampling.SeededUniform
    pinned = lambda op, xp, seed: np.where(table_of(op, xp, seed) == 1, 1, [1.5, 1.75, 2.0])  # noqa: E731
    monkeypatch.setattr(SeededJitter, "forward", pinned)
    monkeypatch.setattr(uniform, "forward", lambda op, xp, seed: np.array([op.high]))
    image = noise(mx, 6, 6, 3)
    changes = [
        lambda x: 1.5 * x,
        lambda x: 1.75 * x - 0.75 * (x @ LUMA).mean(),
        lambda x: 2 * x - (x @ LUMA)[..., None],
        lambda x: turned(x, 0.2) + 1e-9,
    ]
    orders = []
    for order in itertools.permutations(changes):
        result = image.asnumpy().astype(float)
        for change in order:
            result = np.trunc(change(result).clip(0, 255))
        orders.append(result)
    seen = set()
    for _ in range(200):
        jittered = mx.nd.image.random_color_jitter(image, 0.5, 0.75, 1, 0.2).asnumpy()
        errors = np.abs(np.array(orders) - jittered).mean((1, 2, 3))
        assert errors.min() < 0.2
        seen.add(errors.argmin())
    assert len(seen) == 24


def test_each_strength_of_jitter_bounds_its_own_factor():
    image = mx.nd.array([[[200, 100, 0], [0, 0, 0]]])
    grey = 200 * LUMA[0] + 100 * LUMA[1]
    for name, base in ("brightness", 0), ("contrast", grey / 2), ("saturation", grey):
        block = transforms.RandomColorJitter(**{name: 0.4})
        factors = [(block(image).asnumpy()[0, 0, 0] - base) / (200 - base) for _ in range(80)]
        np.testing.assert_allclose([min(factors), max(factors)], [0.6, 1.4], atol=0.05)
    assert transforms.RandomColorJitter()(image).asnumpy().tolist() == image.asnumpy().tolist()


def test_random_lighting_has_the_covariance_of_its_components():
    black = mx.nd.zeros((1, 1, 3))
    components = np.array(
        [mx.nd.image.adjust_lighting(black, alpha).asnumpy().ravel() for alpha in np.eye(3)]
    )
    shifts = [mx.nd.image.random_lighting(black, 0.1).asnumpy().ravel() for _ in range(300)]
    np.testing.assert_allclose(np.cov((shifts @ np.linalg.inv(components)).T), 0.01 * np.eye(3), atol=0.002)


def test_the_seed_alone_fixes_every_augmentation():
    steps = mx.image.CreateAugmenter((3, 4, 4), 8, True, True, True, True, True, *[0.3] * 6, inter_method=10)
    blocks = [transforms.RandomResizedCrop(6), transforms.RandomHue(0.2), transforms.ToTensor()]
    composed, image = transforms.Compose([*blocks, transforms.RandomRotation((0, 90))]), noise(mx, 9, 12, 3)

    def run(seed):
        mx.random.seed(seed)
        return [change(image).asnumpy().tolist() for change in (mx.image.SequentialAug(steps), composed)]

    before = random.getstate(), np.random.get_state()[1].tolist(), image.asnumpy().tolist()
    assert run(1) == run(1)
    assert all(a != b for a, b in zip(run(1), run(2), strict=True))
    assert (random.getstate(), np.random.get_state()[1].tolist(), image.asnumpy().tolist()) == before


def test_color_normalize_takes_bytes_and_lists_and_leaves_its_input_alone():
    for dtype in "uint8", "float32":
        image = mx.nd.array([[[1, 4, 9]]], dtype=dtype)
        assert mx.image.color_normalize(image, [2, 2, 1], 2).asnumpy().tolist() == [[[-0.5, 1, 4]]]
        assert image.asnumpy().tolist() == [[[1, 4, 9]]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: mx.image.imresize(x.asnumpy(), 2, 2), DTypeError, "nd.array"),
        (lambda x: mx.image.imresize(x, 2, 2, 7), ArgumentError, "but got 7"),
        (lambda x: mx.image.resize_short(x[0], 2), ShapeError, r"\(height, width, channels\)"),
        (lambda x: mx.image.fixed_crop(x, 5, 0, 2, 2), ShapeError, "5 wide and 4 high"),
        (lambda x: mx.image.center_crop(x, 3), ArgumentError, r"\(width, height\)"),
        (lambda x: mx.image.imrotate(x, 3), DTypeError, "to_tensor"),
        (lambda x: mx.image.imrotate(x.astype("float32"), [1, 2]), ShapeError, "2 angles"),
        (lambda x: mx.image.HueJitterAug(0.1)(x[:, :, :2]), ShapeError, "RGB"),
        (lambda x: mx.image.CreateAugmenter((3, 2, 2), rand_resize=True), ArgumentError, "rand_crop"),
        (lambda x: transforms.RandomRotation((9, 1)), ArgumentError, "lowest, highest"),
        (lambda x: transforms.RandomApply([], 2), ArgumentError, "probability"),
    ],
)
def test_mistakes_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call(noise(mx, 4, 5, 3))
