"""Real weights, from Hugging Face. These run only with the real data, so other runs need no network."""

import json

import numpy as np
import pytest

from gluonlike import nd
from gluonlike.cli import main
from gluonlike.model_zoo import vision
from tests.model_zoo.pretrained.seeded import RECORDING, images


@pytest.mark.parametrize("name", ["resnet18_v1b", "resnet50_v1b"])
def test_logits_match_pytorchs(real_data, name):
    net = vision.get_model(name, pretrained=True)
    net.hybridize()
    with np.load(RECORDING) as recorded:
        np.testing.assert_allclose(net(nd.array(images())).asnumpy(), recorded[name], rtol=0, atol=1e-3)


@pytest.mark.parametrize("model", [None, "resnet18_v1b", "resnet34_v1", "densenet121"])
def test_classify_names_the_cat_and_the_espresso(real_data, capsys, model):
    options = ["--model", model] if model else []
    photos = [str(real_data / "photos" / name) for name in ("chelsea.png", "coffee.png")]
    assert main(["classify", *photos, "--json", *options]) == 0
    best = [entry["results"][0] for entry in json.loads(capsys.readouterr().out)]
    assert [(each["index"], each["class"]) for each in best] == [(285, "Egyptian cat"), (967, "espresso")]
    if model == "resnet18_v1b":
        assert [each["score"] for each in best] == pytest.approx([0.97, 1.0], abs=0.01)
