"""Every reader of images gives the pixels that MXNet's does. scripts/record_decoding.py recorded them."""

import io
import math
from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from tests.image import samples


def recorded():
    with np.load(Path(__file__).with_name("decoded.npz")) as file:
        index, content = file["index"].tolist(), io.BytesIO(file["content"].tobytes())
    for key, dtype, sizes in (line.split("\t") for line in index):
        shape = tuple(map(int, sizes.split()))
        yield (
            key,
            np.frombuffer(content.read(math.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape),
        )


RECORDED = dict(recorded())


@pytest.mark.parametrize("name", [key for key in RECORDED if "|" not in key])
@pytest.mark.filterwarnings("ignore:Ignoring")
def test_pixels_are_mxnets(name, tmp_path):
    ways = samples.decoded(mx, RECORDED[name].tobytes(), tmp_path)
    cases = [key.split("|")[1:] for key in RECORDED if key.startswith(f"{name}|")]
    assert cases
    for way, flag in cases:
        actual, expected = ways[way](int(flag)), RECORDED[f"{name}|{way}|{flag}"]
        if name == "turned.tiff" and way != "unpack_img":
            continue  # MXNet mirrors it: that is neither the stored image nor the upright one.
        # MXNet mixes 16-bit colours to grey before it drops their low bytes.
        slack = int(name in ("deep, 3 channels.png", "deep, 4 channels.png") and flag == "0")
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (way, flag)
        np.testing.assert_allclose(actual * 1.0, expected, rtol=0, atol=slack, err_msg=f"{way}, flag {flag}")
