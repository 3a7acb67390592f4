import numpy as np
import pytest
from PIL import Image

import gluonlike as mx
from gluonlike.model_zoo import vision
from tests.examples.conftest import figure


@pytest.fixture(params=["random", "pretrained"])
def resnet(request, monkeypatch):
    if request.param == "pretrained":
        request.getfixturevalue("real_data")  # Like the other tests that download from Hugging Face.
        return

    def untrained(name, pretrained, ctx, **options):
        net = getattr(vision, name)(**options)
        net.initialize(mx.init.MSRAPrelu(), ctx)
        return net

    monkeypatch.setattr(vision, "get_model", untrained)


@pytest.mark.usefixtures("resnet")
def test_a_blue_photo_takes_on_the_red_of_the_style(run_example):
    noise = np.random.default_rng(0).integers(80, size=(8, 8, 3), dtype=np.uint8)
    for name, colour in ("red.png", [170, 0, 0]), ("blue.png", [0, 0, 170]):
        Image.fromarray(noise + np.uint8(colour)).save(name)
    options = "--crop", 24, "--steps", 30, "--style-weight", 20, "--save", "painter"
    first, last = run_example("style_transfer.py", "red.png", "blue.png", *options)
    red, _, blue = np.asarray(Image.open("stylized.png")).mean(axis=(0, 1))
    assert figure(last, "style loss") < 0.6 * figure(first, "style loss")
    assert red > blue + 50
    assert mx.nd.load("painter")["0.1.weight"].shape == (16, 3, 3, 3)
