import numpy as np
import pytest
from gluonlike.gluon.data.vision import transforms
from PIL import Image

import gluonlike as mx
from gluonlike.model_zoo.pretrained import Preprocessing

PLAIN = {"mean": (0, 0, 0), "std": (1, 1, 1)}


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("shape", [(30, 47), (47, 30), (9, 9)])
def test_the_default_is_gluons_recipe_for_imagenet(shape):
    image = mx.nd.array(noise(*shape), dtype="uint8")
    cropped, _ = mx.image.center_crop(mx.image.resize_short(image, 16, interp=1), (14, 14))
    expected = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(
        transforms.ToTensor()(cropped)
    )
    np.testing.assert_allclose(Preprocessing(14, 16)(image).asnumpy(), expected.asnumpy(), atol=1e-5)


def test_bicubic_is_pillows():
    expected = Image.fromarray(noise(40, 60)).resize((15, 10), Image.Resampling.BICUBIC).crop((3, 1, 11, 9))
    actual = Preprocessing(8, 10, interpolation="pillow-bicubic", **PLAIN)(noise(40, 60))
    np.testing.assert_array_equal(actual.asnumpy(), np.transpose(expected, (2, 0, 1)))


def test_without_a_short_side_the_whole_image_is_stretched_on_its_device():
    image = mx.nd.array(np.array([[0, 0, 64, 64]] * 2)[..., None].repeat(3, 2), mx.cpu(1), "uint8")
    result = Preprocessing(2, mean=(128, 64, 0), std=(128, 64, 32))(image)
    assert result.asnumpy().tolist() == [[[-1, -0.5]] * 2, [[-1, 0]] * 2, [[0, 2]] * 2]
    assert (result.context, result.dtype) == (mx.cpu(1), np.float32)


def test_a_thin_strip_gives_its_middle_without_being_enlarged_whole():
    strip = np.zeros((1, 10_000_000, 3), np.uint8)
    strip[:, 4_999_990:5_000_010] = 7
    assert (Preprocessing(224, 256, **PLAIN)(strip).asnumpy() == 7).all()


@pytest.mark.parametrize(
    "options",
    [{"size": 0}, {"size": 8.5}, {"short_side": 7}, {"mean": 1}, {"std": (1, 0, 1)}, {"interpolation": 2}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(mx.MXNetError, match=f"expects {next(iter(options))} to be"):
        Preprocessing(**{"size": 8} | options)


@pytest.mark.parametrize(
    ("image", "message"), [(noise(4, 4) / 255, "uint8.*float64"), (noise(4, 4).T, r"got \(3, 4, 4\)")]
)
def test_an_image_that_is_already_prepared_is_refused(image, message):
    with pytest.raises(mx.MXNetError, match=message):
        Preprocessing(8)(image)
