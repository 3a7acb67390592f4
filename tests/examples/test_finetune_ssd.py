import json
import runpy

import numpy as np
import pytest
from PIL import Image

import gluonlike as mx
from gluonlike import cli
from gluonlike.model_zoo import detection
from tests.data.conftest import loopback_only as loopback_only
from tests.examples.conftest import EXAMPLES, figure

SIDE = 100
read_labels = runpy.run_path(str(EXAMPLES / "finetune_ssd.py"))["read_labels"]


def write_shapes(folder, count, seed):
    folder.mkdir()
    images, labels = detection.generate_shapes(count, SIDE, max_objects=2, seed=seed)
    for number, (image, rows) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray((255 * image).astype(np.uint8).transpose(1, 2, 0)).save(folder / f"{number}.png")
        starts, ends, kinds = np.split(rows[rows[:, 4] >= 0], [2, 4], axis=1)
        yolo = np.hstack([kinds, (starts + ends) / 2 / SIDE, (ends - starts) / SIDE])
        np.savetxt(folder / f"{number}.txt", yolo, "%g")
    return labels


def finetune(run_example, weights, *options):
    return run_example(
        "finetune_ssd.py", *options, "--weights", weights, "--classes", *detection.SHAPE_CLASSES
    )


def test_only_the_heads_learn(run_example, tmp_path):
    mx.random.seed(0)
    net = detection.ssd_300_mobilenet0_75_coco()
    net.initialize(mx.init.Xavier(factor_type="in", magnitude=6))
    net.hybridize()
    net(mx.nd.zeros((2, 3, 300, 300)))
    net.save_parameters("random.params")
    write_shapes(tmp_path / "shapes", 2, seed=0)
    *epochs, _ = finetune(run_example, "random.params", "shapes", "shapes", "--epochs", 4)
    assert (np.diff([figure(line, "loss") for line in epochs]) < 0).tolist() == [True] * 3
    exported = {array.asnumpy().tobytes() for array in mx.nd.load("finetuned-0000.params").values()}
    assert all(each.data().asnumpy().tobytes() in exported for each in net.features.collect_params().values())


def test_the_coco_model_learns_shapes_and_detect_runs_it(run_example, real_data, tmp_path, capsys):
    pytest.importorskip("tflite")
    write_shapes(tmp_path / "train", 40, seed=0)
    labels = write_shapes(tmp_path / "valid", 8, seed=1)
    options = "train", "valid", "--epochs", 3, "--batch-size", 2
    *_, last, _ = finetune(run_example, real_data / "ssd/detect.tflite", *options)
    assert figure(last, "mAP") > 0.6
    cli.main(["detect", "--model", "finetuned", "--json", "--threshold", "0.1", "valid/0.png"])
    best = json.loads(capsys.readouterr().out)[0]["results"][0]
    assert any(kind == best["index"] and np.allclose(box, best["box"], atol=8) for *box, kind in labels[0])


@pytest.mark.parametrize(("text", "rows"), [("1 0.5 0.25 0.25 0.5\n\n", [[1, 0.375, 0, 0.625, 0.5]]), ("", [])])
def test_labels_become_corners(tmp_path, text, rows):
    (tmp_path / "a.txt").write_text(text)
    assert read_labels(tmp_path / "a.txt", 2).tolist() == rows


@pytest.mark.parametrize(
    "line", ["2 .5 .5 .1 .1", "cat .5 .5 .1 .1", "0 .5 .5 .1", "0 50 50 10 10", "0 .5 .5 .1 x"]
)
def test_a_bad_label_is_named(tmp_path, line):
    (tmp_path / "a.txt").write_text(line)
    with pytest.raises(SystemExit, match=r"a\.txt.* a class from 0 to 1 and four fractions"):
        read_labels(tmp_path / "a.txt", 2)
