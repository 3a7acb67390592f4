import dataclasses
import io
import zipfile

import numpy as np
import pytest

from gluonlike import model_zoo, nd
from gluonlike.data.download import Mirror
from gluonlike.errors import ArgumentError, DownloadError, FormatError, ShapeError
from gluonlike.formats.tflite import Tensor, read_tflite
from gluonlike.model_zoo import detection
from gluonlike.model_zoo.detection import models, tensorflow_weights
from tests.data.conftest import loopback_only as loopback_only
from tests.data.conftest import server as server
from tests.formats.tflite_sample import sample
from tests.model_zoo.detection.coco import coco_map, coco_model

NAME = "ssd_300_mobilenet0.75_coco"


@pytest.fixture(scope="module")
def net(real_data):
    return coco_model(real_data)


@pytest.fixture
def googles_server(server, monkeypatch):
    mirrors = [Mirror(f"{server.url}/model.zip", "detect.tflite")]
    monkeypatch.setattr(models, "GOOGLES_FILE", dataclasses.replace(models.GOOGLES_FILE, mirrors=mirrors))
    return server


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("detect.tflite", content)
    return archive.getvalue()


def test_detections_are_those_of_mxnet_and_near_those_of_tensorflow_lite(net, real_data):
    with np.load(real_data / "ssd" / "ref.npz") as reference:
        images, mxnet, tflite = (reference[name] for name in ("images", "mxnet", "tflite"))
    ids, scores, boxes = net(nd.stack(*map(net.preprocess, images)))
    rows = nd.concat(ids, scores, boxes / 300, dim=2).asnumpy()
    for ours, theirs in zip(rows, mxnet, strict=True):
        np.testing.assert_allclose(ours[ours[:, 0] >= 0], theirs[theirs[:, 0] >= 0], atol=1e-4)
    np.testing.assert_allclose(
        rows[:, 0], tflite[:, 0].clip(0, [90, 1, 1, 1, 1, 1]), atol=0.06
    )  # Eight bits.


def test_the_map_on_coco_128_is_at_least_a_third(net, real_data):
    assert coco_map(real_data, net, net.preprocess) >= 0.33


def test_class_names_are_those_of_googles_label_map(real_data):
    names = ["???" if name.startswith("unused") else name for name in detection.COCO_CLASSES]
    assert names == (real_data / "ssd" / "labelmap.txt").read_text().splitlines()[1:]


def test_untrained_anchors_are_googles_before_their_rounding(net):
    for fresh, loaded in zip(model_zoo.get_model(NAME).anchor_generators, net.anchor_generators, strict=True):
        np.testing.assert_allclose(fresh.anchors.value.asnumpy(), loaded.anchors.data().asnumpy(), atol=0.97)


def test_another_size_is_refused(net):
    with pytest.raises(ShapeError, match=r"\(batch, channels, 300, 300\), but got \(1, 3, 290, 300\)"):
        net(nd.zeros((1, 3, 290, 300)))


def test_the_download_is_converted_once_and_then_works_offline(net, real_data, googles_server, tmp_path):
    googles_server.files["model.zip"] = zipped((real_data / "ssd" / "detect.tflite").read_bytes())
    model_zoo.get_model(NAME, pretrained=True, root=tmp_path)
    (tmp_path / "detect.tflite").unlink()
    again = model_zoo.get_model(NAME.upper(), pretrained=True, root=tmp_path)
    assert googles_server.requests == ["model.zip"]
    for ours, theirs in zip(again.collect_params().values(), net.collect_params().values(), strict=True):
        np.testing.assert_array_equal(ours.data().asnumpy(), theirs.data().asnumpy())


def test_a_wrong_download_leaves_nothing(googles_server, tmp_path):
    googles_server.files["model.zip"] = zipped(sample())
    with pytest.raises(DownloadError, match="wrong checksum"):
        model_zoo.get_model(NAME, pretrained=True, root=tmp_path / "models")
    assert not list((tmp_path / "models").iterdir())


def test_another_tflite_model_is_refused(tmp_path):
    (tmp_path / "other.tflite").write_bytes(sample())
    with pytest.raises(FormatError, match=r"other\.tflite' is not Google's .* ends in 'Mine'"):
        detection.load_weights(model_zoo.get_model(NAME), tmp_path / "other.tflite")
    with pytest.raises(ArgumentError, match=f"which only {NAME} takes"):
        detection.load_weights(detection.small_ssd(["a"]), tmp_path / "other.tflite")


@pytest.mark.parametrize(
    ("part", "number", "change", "fault"),
    [
        ("operators", 3, {"kind": "ADD"}, "has the operator 'ADD'"),
        ("operators", 3, {"kind": "RESHAPE"}, r"number \(34, 6, 6\), not \(35, 6, 6\)"),
        ("operators", 0, {"inputs": (175, 86)}, "input 2 of a CONV_2D is no finite constant"),
        ("tensors", 86, {"scale": np.float32("nan")}, "input 1 of a CONV_2D is no finite constant"),
        ("tensors", 171, vars(Tensor((2, 4), np.ones((2, 4)))), r"anchors have shape \(2, 4\)"),
        ("tensors", 2, {"stored": np.ones((8, 1, 1, 384))}, "predicts 8 offsets"),
        ("tensors", 0, {"shape": (1, 38, 38, 12)}, "not a side of 19"),
    ],
)
def test_a_variant_of_the_model_is_refused(real_data, monkeypatch, part, number, change, fault):
    model = read_tflite(real_data / "ssd" / "detect.tflite")
    getattr(model, part)[number] = dataclasses.replace(getattr(model, part)[number], **change)
    monkeypatch.setattr(tensorflow_weights, "read_tflite", lambda path: model)
    with pytest.raises(FormatError, match=f"'variant' is not Google's SSD-MobileNet v1: .*{fault}"):
        tensorflow_weights.convert_tflite("variant")


def test_the_zoo_suggests_detectors_too():
    with pytest.raises(ArgumentError, match=NAME):
        model_zoo.get_model("ssd_300_mobilenet1.0_coco")
    with pytest.raises(ArgumentError, match="one set of weights"):
        model_zoo.get_model(NAME, pretrained="0123abcd")
