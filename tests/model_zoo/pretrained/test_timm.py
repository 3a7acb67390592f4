"""Each conversion against timm's own network, as scripts/record_timm.py recorded it."""

import gc
import gzip
import hashlib
import json
import os

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from gluonlike import nd
from gluonlike.cli import main
from gluonlike.errors import ArgumentError, DownloadError
from gluonlike.model_zoo import vision
from gluonlike.model_zoo.pretrained.checksums import MXNET_SHA1
from gluonlike.model_zoo.pretrained.timm import TIMM_WEIGHTS
from gluonlike.model_zoo.pretrained.timm_names import with_gluon_names
from tests.model_zoo.pretrained import portable
from tests.model_zoo.vision.portable import images, relative_error

RECORDED = json.loads(gzip.decompress(portable.RECORDING.read_bytes()))
ALL_WEIGHTS = [each for tags in TIMM_WEIGHTS.values() for each in tags.values()]
SMALL_CASES = ["resnet50_v1d", "densenet121", "inceptionv3", portable.NARROW_VGG]


def build(model):
    if model == portable.NARROW_VGG:
        return vision.VGG(*portable.NARROW_STAGES, batch_norm=True)
    return vision.get_model(model)


def error_from_timm(net, model):
    net.hybridize()
    logits = net(nd.array(images(portable.side(model)))).asnumpy()
    return relative_error(portable.sample(logits), RECORDED["models"][model]["logits"])


def test_the_recording_covers_every_conversion():
    assert {(each.model, each.architecture) for each in ALL_WEIGHTS} == set(portable.ARCHITECTURES.items())


@pytest.mark.parametrize("model", TIMM_WEIGHTS)
def test_every_parameter_gets_one_array(model):
    shapes = RECORDED["models"][model]["shapes"]
    converted = with_gluon_names(model, {key: np.broadcast_to(0, shape) for key, shape in shapes.items()})
    assert converted.keys() == build(model)._collect_params_with_prefix().keys()


@pytest.mark.parametrize(
    "model", RECORDED["models"] if os.environ.get("GLUONLIKE_ALL_MODELS") else SMALL_CASES
)
def test_logits_are_timms(model):
    gc.collect()  # Frees the previous model's weights.
    net, arrays = (
        build(model),
        with_gluon_names(model, portable.state_dict(RECORDED["models"][model]["shapes"])),
    )
    for key, parameter in net._collect_params_with_prefix().items():
        parameter._load_init(arrays.pop(key), None)
    assert error_from_timm(net, model) < 1e-4


@pytest.mark.parametrize("weights", ALL_WEIGHTS, ids=lambda each: f"{each.model}.{each.tag}")
def test_preprocessing_is_timms(weights):
    pixels, expected = (
        weights.preprocess(portable.photo()).asnumpy(),
        RECORDED["preprocessed"][weights.repository],
    )
    # Where the margin is odd, timm's crop may start a pixel later.
    crops = [portable.sample_pixels(pixels[:, top:, left:]) for top in (0, 1) for left in (0, 1)]
    assert min(abs(crop - expected).max() for crop in crops) < 1e-5


def test_a_tag_gives_a_model_with_those_weights_and_their_preprocessing(server):
    arrays = portable.state_dict(RECORDED["models"]["resnet18_v1"]["shapes"])
    server.files["/timm/resnet18.tv_in1k/resolve/main/model.safetensors"] = safetensors.numpy.save(arrays)
    net = vision.resnet18_v1(pretrained="tv_in1k")
    assert error_from_timm(net, "resnet18_v1") < 1e-4
    assert (net.preprocess.interpolation, net.classes[967]) == ("pillow-bilinear", "espresso")
    # What is in the cache stands in for nothing else.
    with pytest.raises(DownloadError, match=r"timm/resnet18\.a1_in1k from Hugging Face:"):
        vision.resnet18_v1(pretrained="hub")
    with pytest.raises(DownloadError, match=r'(?s)gluon/models/resnet18_v1-.*pass pretrained="hub"'):
        vision.resnet18_v1(pretrained=True)


def test_a_command_says_that_it_takes_the_hubs_unless_mxnets_are_at_hand(tmp_path, monkeypatch, capsys):
    def complaint():
        assert main(["classify", str(tmp_path / "a.png"), "--model", "VGG11"]) == 1
        return capsys.readouterr().err

    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    assert "unset MXNET_GLUON_REPO" in complaint()
    monkeypatch.delenv("MXNET_GLUON_REPO")
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    assert "vgg11: using timm/vgg11.tv_in1k" in complaint()
    nd.save(stored := tmp_path / "stored", {"mxnets_own": nd.ones(1)})
    monkeypatch.setitem(MXNET_SHA1, "vgg11", sha1 := hashlib.sha1(stored.read_bytes()).hexdigest())
    (folder := tmp_path / "mxnet" / "models").mkdir(parents=True)
    stored.rename(folder / f"vgg11-{sha1[:8]}.params")
    assert "which holds 'mxnets_own'" in complaint()


def test_a_model_that_timm_does_not_share_is_not_sent_to_the_hub():
    with pytest.raises(ArgumentError, match="Hugging Face has no weights that fit resnet50_v1,"):
        vision.resnet50_v1(pretrained="hub")
    with pytest.raises(DownloadError, match="Hugging Face has no weights that fit alexnet,"):
        vision.alexnet(pretrained=True)
