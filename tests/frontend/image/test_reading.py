import io
import re

import numpy as np
import pytest
from PIL import Image, ImageOps

import gluonlike as mx
from gluonlike.core.errors import ArgumentError, DTypeError, FormatError

PIXELS = np.random.default_rng(0).integers(256, size=(3, 4, 3), dtype=np.uint8)
WHITE = [255, 255, 255]


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def row(mode, *pixels):
    image = Image.new(mode, (len(pixels), 1))
    image.putdata(pixels)
    return image


def with_palette():
    image = row("P", 1, 0)
    image.putpalette([10, 20, 30, 200, 100, 50])
    return image


def greys(*levels):
    return [[level] * 3 for level in levels]


DEEP = np.array([[0, 100 * 257, 65535]], np.uint16)
SHOWN = {
    "grey": (encoded(row("L", 7, 200)), greys(7, 200)),
    "black and white": (encoded(row("1", 0, 1)), greys(0, 255)),
    "palette": (encoded(with_palette()), [[200, 100, 50], [10, 20, 30]]),
    "palette with a hole": (encoded(with_palette(), transparency=0), [[200, 100, 50], WHITE]),
    "palette with alpha": (
        encoded(with_palette(), transparency=b"\x33\xff"),
        [[200, 100, 50], [206, 208, 210]],
    ),
    "gif with a hole": (encoded(with_palette(), "GIF", transparency=0), [[200, 100, 50], WHITE]),
    "alpha": (
        encoded(row("RGBA", (1, 2, 3, 255), (1, 2, 3, 0), (0, 255, 55, 51))),
        [[1, 2, 3], WHITE, [204, 255, 215]],
    ),
    "grey with alpha": (encoded(row("LA", (9, 255), (5, 51))), greys(9, 205)),
    "colour key": (encoded(row("RGB", (1, 2, 3), (4, 5, 6)), transparency=(1, 2, 3)), [WHITE, [4, 5, 6]]),
    "cmyk": (encoded(row("CMYK", (255, 0, 0, 0), (0, 0, 0, 255)), "TIFF"), [[0, 255, 255], [0, 0, 0]]),
    "cmyk jpeg": (encoded(row("CMYK", (0, 255, 255, 0)), "JPEG", quality=100), [[255, 0, 0]]),
    "cmyk with a bad profile": (
        encoded(row("CMYK", (0, 255, 0, 0)), "TIFF", icc_profile=b"x"),
        [[255, 0, 255]],
    ),
    "16 bits": (encoded(DEEP), greys(0, 100, 255)),
    "16 bits with a hole": (encoded(DEEP, transparency=0), greys(255, 100, 255)),
    "16 bits big-endian": (encoded(DEEP.astype(">u2"), "TIFF"), greys(0, 100, 255)),
    "10 bits": (b"P5 2 1 1023 \x00\x00\x03\xff", greys(0, 255)),
    "16-bit colour": (b"P6 1 1 65535 \x00\x00\x64\x64\xff\xff", [[0, 100, 255]]),
    "floats": (encoded(row("F", 0.0, 0.2, 7.0), "TIFF"), greys(0, 51, 255)),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_decoding_gives_what_a_viewer_shows(kind):
    content, expected = SHOWN[kind]
    np.testing.assert_array_equal(mx.image.imdecode(content).asnumpy(), np.uint8([expected]), strict=True)
    grey = np.array([expected]) @ [[0.299], [0.587], [0.114]]
    np.testing.assert_allclose(mx.image.imdecode(content, flag=0).asnumpy(), grey, atol=0.51)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(10))
def test_images_are_turned_upright(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(PIXELS, format, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert expected.shape[:2] == ((4, 3) if 5 <= orientation <= 8 else (3, 4))
    np.testing.assert_array_equal(mx.image.imdecode(content).asnumpy(), expected)


def test_a_flag_ignores_the_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(PIXELS, exif=exif)
    np.testing.assert_array_equal(mx.image.imdecode(content).asnumpy(), np.rot90(PIXELS, -1))
    np.testing.assert_array_equal(mx.image.imdecode(content, 129).asnumpy(), PIXELS)


def test_damaged_exif_does_not_hide_the_image():
    np.testing.assert_array_equal(mx.image.imdecode(encoded(PIXELS, exif=b"nonsense")).asnumpy(), PIXELS)


def test_stored_channels_and_their_order():
    content = encoded(row("RGBA", (1, 2, 3, 4)))
    assert mx.image.imdecode(content, -1).asnumpy().tolist() == [[[1, 2, 3, 4]]]
    assert mx.image.imdecode(content, -1, to_rgb=False).asnumpy().tolist() == [[[3, 2, 1, 4]]]
    assert mx.image.imdecode(encoded(row("L", 7)), -1, to_rgb=0).asnumpy().tolist() == [[[7]]]
    np.testing.assert_array_equal(mx.image.imdecode(encoded(PIXELS), to_rgb=0).asnumpy(), PIXELS[..., ::-1])


def test_every_kind_of_buffer_and_out(tmp_path):
    content = encoded(PIXELS)
    numbers = np.frombuffer(content, np.uint8)
    for buffer in bytearray(content), numbers, mx.nd.array(numbers, dtype="uint8"):
        np.testing.assert_array_equal(mx.image.imdecode(buffer).asnumpy(), PIXELS)
    (tmp_path / "größe.jpg").write_bytes(content)
    out = mx.nd.zeros(PIXELS.shape, dtype="uint8")
    mx.image.imread(tmp_path / "größe.jpg", out=out)
    np.testing.assert_array_equal(out.asnumpy(), PIXELS)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "it is empty"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "none of the formats"),
        (encoded(PIXELS, "JPEG")[:-20], "cut short"),
        (encoded(PIXELS)[:60], "cut short"),
        (b"P5 100000 100000 255 ", "MAX_IMAGE_PIXELS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_its_fault(tmp_path, content, fault):
    (path := tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(FormatError, match=f"{re.escape(str(path))}.*{fault}"):
        mx.image.imread(path)


def test_mistakes_are_explained(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        mx.image.imread(tmp_path / "absent.png")
    with pytest.raises(DTypeError, match="use imread"):
        mx.image.imdecode("photo.jpg")
    with pytest.raises(ArgumentError, match="but got 2"):
        mx.image.imdecode(encoded(PIXELS), 2)
