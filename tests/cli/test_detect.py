import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonlike import image, nd, sym
from gluonlike.cli import main
from gluonlike.model_zoo.pretrained import Preprocessing, write_meta
from tests.data.conftest import loopback_only as loopback_only
from tests.model_zoo.detection.coco import coco_model
from tests.model_zoo.detection.test_ssd import two_anchors


def paint(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (160, 64)).save(path)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = two_anchors()
    net.hybridize()
    net(nd.zeros((1, 3, 16, 16)))
    net.export("pets")
    write_meta("pets", ["cat", "{dog}\n"], Preprocessing(16, short_side=32))
    paint("a.png")


@pytest.fixture
def detect(capsys):
    def run(*arguments, status=0):
        actual = main(["detect", *map(str, arguments)])
        output = capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


def test_an_exported_model_prints_class_score_and_box(detect):
    assert detect("a.png", "--model", "pets").out == "a.png\n  0.600  cat  (64, 14, 104, 50)\n"
    lines = detect("a.png", "--model", "pets-symbol.json", "--threshold", "0.2").out.splitlines()
    assert lines[2:] == [r"  0.300  {dog}\n  (64, 14, 104, 50)"]


def test_an_unreadable_image_is_named_and_the_rest_go_on(detect):
    Path("bad.jpg").write_text("no image")
    output = detect("bad.jpg", "a.png", "--model", "pets", "--json", "--out", "out", status=1)
    bad, good = json.loads(output.out)
    assert "bad.jpg" in bad["error"]
    assert "bad.jpg" in output.err
    assert good["results"] == [{"class": "cat", "index": 0, "score": 0.6, "box": [64, 14, 104, 50]}]
    assert np.asarray(Image.open("out/a-boxes.png"))[50, 65:104].any(1).all()


def test_pictures_replace_neither_inputs_nor_each_other(detect):
    for path in "in/x.jpg", "in/deeper/x.png", "in/x-boxes.png":
        paint(path)
    before = Path("in/x-boxes.png").read_bytes()
    detect("in", "--model", "pets", "--out", "in")
    written = {"x-boxes-2.png", "x-boxes-3.png", "x-boxes-boxes.png"}
    assert {path.name for path in Path("in").glob("*.png")} == {"x-boxes.png", *written}
    assert Path("in/x-boxes.png").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "resnet18_v1b"], "no detector 'resnet18_v1b'. Use ssd_300_mobilenet0.75_coco"),
        (["--model", "pets", "--weights", "pets-0000.params"], "Leave out --weights"),
        (["--weights", "absent.params"], "absent.params"),
        (["--weights", "pets-0000.params"], "is missing in 'pets-0000.params'"),
        (["--model", "pets", "--out", "a.png"], "'a.png': File "),
    ],
)
def test_mistakes_end_in_one_line(detect, arguments, message):
    (line,) = detect("a.png", *arguments, status=1).err.splitlines()
    assert message in line


def test_a_model_that_does_not_fit_its_description_is_refused(detect):
    write_meta("pets", ["cat"], Preprocessing(16))
    assert "names for only 1" in detect("a.png", "--model", "pets", "--threshold", "0", status=1).err
    sym.flatten(sym.var("data")).save("pets-symbol.json")
    nd.save("pets-0000.params", {})
    assert "this model gave (1, 768)" in detect("a.png", "--model", "pets", status=1).err


@pytest.mark.parametrize("threshold", ["50", "nan", "high"])
def test_the_threshold_is_a_fraction(capsys, threshold):
    with pytest.raises(SystemExit):
        main(["detect", "a.png", "--threshold", threshold])
    assert "a number from 0 to 1" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["tflite", "params", "checkpoint from MXNet"])
def test_the_coco_model_finds_the_people_the_cat_and_the_cup(detect, real_data, source):
    arguments = ["--weights", real_data / "ssd" / "detect.tflite"]
    if source == "params":
        coco_model(real_data).save_parameters("coco.params")
        arguments = ["--weights", "coco.params"]
    elif source != "tflite":
        for ending in "symbol.json", "0000.params":
            shutil.copy(real_data / "ssd" / f"ssd_mobilenet_v1_075_coco-{ending}", f"coco-{ending}")
        names = (real_data / "ssd" / "labelmap.txt").read_text().splitlines()[1:]
        write_meta("coco", names, Preprocessing(300, mean=[0] * 3, std=[1] * 3))
        arguments = ["--model", "coco"]
    best = [each["results"][0] for each in json.loads(detect(real_data / "photos", "--json", *arguments).out)]
    assert [each["class"] for each in best] == ["person", "person", "cat", "cup"]
    # The astronaut in ssd/ref.npz, scaled to the photograph's 512 pixels.
    np.testing.assert_allclose(best[0]["box"], np.multiply([0.018, 0.008, 0.755, 0.988], 512), atol=10)


@pytest.mark.parametrize("model", ["zoo", "export", "checkpoint from MXNet"])
def test_a_low_threshold_finds_every_box_of_a_crowded_photo(detect, real_data, model):
    net, path = coco_model(real_data), real_data / "coco-128" / "000000001000.jpg"
    batch = net.preprocess(image.imread(path)).expand_dims(0)
    arguments = ["--weights", real_data / "ssd" / "detect.tflite"] if model == "zoo" else ["--model", "coco"]
    if model == "export":
        net(batch)
        net.export("coco")
        write_meta("coco", net.classes, net.preprocess)
    elif model != "zoo":
        for ending in "symbol.json", "0000.params":
            shutil.copy(real_data / "ssd" / f"ssd_mobilenet_v1_075_coco-{ending}", f"coco-{ending}")
        write_meta("coco", net.classes, Preprocessing(300, mean=[0] * 3, std=[1] * 3))
    net.set_nms(0.6, -1, -1)
    scores = net(batch)[1].asnumpy().ravel()
    (entry,) = json.loads(detect(path, "--json", "--threshold", "0.2", *arguments).out)
    assert len(entry["results"]) > 100
    np.testing.assert_allclose([each["score"] for each in entry["results"]], scores[scores >= 0.2], atol=1e-4)
