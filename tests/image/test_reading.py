import io
import re

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

import gluonlike as mx
from gluonlike.errors import ArgumentError, DTypeError, FormatError
from tests.image.samples import decoded, encoded, turned

PIXELS = np.random.default_rng(0).integers(256, size=(3, 4, 3), dtype=np.uint8)
WHITE = [255, 255, 255]


def shown(content, flag=1):
    return mx.image.imdecode(content, flag, as_shown=True).asnumpy()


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
    "floats": (encoded(row("F", 0.0, 0.2, 1.0), "TIFF"), greys(0, 51, 255)),
    "32 bits": (encoded(row("I", 0, 7, 255), "TIFF"), greys(0, 7, 255)),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_as_shown_gives_what_a_viewer_shows(kind):
    content, expected = SHOWN[kind]
    np.testing.assert_array_equal(shown(content), np.uint8([expected]), strict=True)
    grey = np.array([expected]) @ [[0.299], [0.587], [0.114]]
    np.testing.assert_allclose(shown(content, 0), grey, atol=0.51)


# What the EXIF standard says to do, by orientation: mirror or not, then quarter turns anticlockwise.
TO_UPRIGHT = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(10))
def test_as_shown_turns_images_upright(format, orientation):
    stored = np.asarray(Image.open(io.BytesIO(encoded(PIXELS, format))))
    is_mirrored, turns = TO_UPRIGHT.get(orientation, (False, 0))
    expected = np.rot90(stored[:, ::-1] if is_mirrored else stored, turns)
    np.testing.assert_array_equal(shown(encoded(PIXELS, format, exif=turned(orientation))), expected)


def test_opencvs_flag_to_ignore_the_orientation_is_the_default():
    content = encoded(PIXELS, exif=turned(6))
    np.testing.assert_array_equal(mx.image.imdecode(content, 129).asnumpy(), PIXELS)
    with pytest.raises(ArgumentError, match="ignores the orientation, but as_shown follows it"):
        shown(content, 129)


@pytest.mark.parametrize("exif", [b"nonsense", turned(6).tobytes()[:20], b"Exif\0\0II*\0\xff\xff\xff\xff"])
@pytest.mark.filterwarnings("ignore:.*EXIF")
def test_damaged_exif_does_not_hide_the_image(exif):
    np.testing.assert_array_equal(shown(encoded(PIXELS, exif=exif)), PIXELS)


def test_a_label_mask_keeps_its_transparent_class():
    content = encoded(row("L", 0, 1, 2), transparency=0)
    assert mx.image.imdecode(content, 0).asnumpy().ravel().tolist() == [0, 1, 2]


def test_a_tiff_of_32_bits_gives_its_levels():
    assert mx.image.imdecode(encoded(row("I", 0, 7, 255), "TIFF"), 0).asnumpy().ravel().tolist() == [
        0,
        7,
        255,
    ]


@pytest.mark.parametrize(
    ("mode", "values"), [("I", [0, 256]), ("I", [-1, 5]), ("F", [0, 255]), ("F", [0, float("nan")])]
)
@pytest.mark.parametrize("as_shown", [False, True])
def test_values_beyond_eight_bits_are_refused_with_the_way_to_read_them(mode, values, as_shown):
    content = encoded(row(mode, *values), "TIFF")
    with pytest.raises(FormatError, match=r"the image: its \w+32 values go from .* the flag -1"):
        mx.image.imdecode(content, as_shown=as_shown)
    np.testing.assert_array_equal(mx.image.imdecode(content, -1).asnumpy().ravel(), values)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_can_be_read_whole(format):
    depths = mx.image.imdecode(encoded(DEEP, format), -1).asnumpy()
    np.testing.assert_array_equal(depths, DEEP[..., None].astype(np.int32), strict=True)


def deep_color_tiff(planar):
    """One pixel of [258, 772, 1286], which Pillow cannot write."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II")
    tags.update({256: 1, 257: 1, 258: (16, 16, 16), 259: 1, 262: 2, 277: 3, 278: 1, 284: 2 if planar else 1})
    tags.update({273: (0, 2, 4), 279: (2, 2, 2)} if planar else {273: 0, 279: 6})
    tags.save(file := io.BytesIO())
    return file.getvalue() + bytes([2, 1, 4, 3, 6, 5])


def test_a_tiff_of_deep_colour_is_read_whole_or_refused():
    assert mx.image.imdecode(deep_color_tiff(planar=False), -1).asnumpy().tolist() == [[[258, 772, 1286]]]
    with pytest.raises(FormatError, match="separate planes"):
        mx.image.imdecode(deep_color_tiff(planar=True))


def test_sixteen_bits_of_grey_survive_packing():
    record = mx.recordio.pack_img((0, 0, 0, 0), DEEP, img_fmt=".png")
    np.testing.assert_array_equal(mx.recordio.unpack_img(record)[1], DEEP, strict=True)


def test_the_datasets_can_give_what_a_viewer_shows(tmp_path):
    content = encoded(row("RGBA", (1, 2, 3, 0), (4, 5, 6, 255)), exif=turned(6))
    decoded(mx, content, tmp_path)
    vision = mx.gluon.data.vision
    with pytest.warns(UserWarning, match="Ignoring"):
        folder = vision.ImageFolderDataset(tmp_path, as_shown=True)
    for dataset in folder, vision.ImageRecordDataset(tmp_path / "images.rec", as_shown=True):
        assert dataset[0][0].asnumpy().tolist() == [[WHITE], [[4, 5, 6]]]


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
