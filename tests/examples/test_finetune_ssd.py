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
SCRIPT = runpy.run_path(str(EXAMPLES / "finetune_ssd.py"))
read_labels = SCRIPT["read_labels"]


def write_shapes(folder, count, seed):
    folder.mkdir()
    images, labels = detection.generate_shapes(count, SIDE, max_objects=2, seed=seed)
    for number, (image, rows) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray((255 * image).astype(np.uint8).transpose(1, 2, 0)).save(folder / f"{number}.png")
        starts, ends, kinds = np.split(rows[rows[:, 4] >= 0], [2, 4], axis=1)
        yolo = np.hstack([kinds, (starts + ends) / 2 / SIDE, (ends - starts) / SIDE])
        np.savetxt(folder / f"{number}.txt", yolo, "%g")
    return labels


@pytest.fixture
def untuned(run_example, tmp_path):
    mx.random.seed(0)
    net = detection.ssd_300_mobilenet0_75_coco()
    net.initialize(mx.init.Xavier(factor_type="in", magnitude=6))
    net.hybridize()
    net(mx.nd.zeros((2, 3, 300, 300)))
    net.save_parameters("random.params")
    write_shapes(tmp_path / "shapes", 2, seed=0)
    return net


@pytest.mark.parametrize(
    ("scores", "options", "changed"),
    [
        ([0.1, 0.2], [], {"boxes", "ellipse"}),
        ([0.1, 0.2], ["--rescore"], {"boxes", "ellipse", "cat"}),
        ([0.2, 0.1], ["--rescore"], set()),
    ],
    ids=["default", "rescore", "worse"],
)
def test_what_training_changes_in_the_export(run_example, untuned, monkeypatch, scores, options, changed):
    measured = iter(scores)
    monkeypatch.setattr(detection.MeanAveragePrecision, "get", lambda self: ("mAP", next(measured)))
    options = [*options, "--epochs", 1, "--batch-size", 1, "--weights", "random.params"]
    run_example(
        "finetune_ssd.py", "shapes", "shapes", *options, "--classes", "cat", "ellipse", "triangle", "star"
    )
    arrays = [array.asnumpy() for array in mx.nd.load("finetuned-0000.params").values()]
    exported = {array.tobytes() for array in arrays}

    def has_changed(block):
        return any(
            each.data().asnumpy().tobytes() not in exported for each in block.collect_params().values()
        )

    # On the first map, each of three anchors has the background and the four classes.
    (tuned,) = (array.reshape(3, 5, 384) for array in arrays if array.shape == (15, 384, 1, 1))
    cocos = untuned.class_predictors[0].predictor.weight.data().asnumpy().reshape(3, 91, 384)
    found = {
        "features": has_changed(untuned.features),
        "boxes": has_changed(untuned.box_predictors),
        "cat": not np.array_equal(tuned[:, 1], cocos[:, 1 + untuned.classes.index("cat")]),
        "ellipse": tuned[:, 2].any(),
    }
    assert {part for part, is_changed in found.items() if is_changed} == changed


def test_augmented_boxes_stay_on_their_objects(tmp_path):
    mx.random.seed(0)
    photo = np.zeros((60, 100, 3), np.uint8)
    photo[15:45, 10:50] = 255
    Image.fromarray(photo).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("1 0.3 0.5 0.4 0.5")
    dataset = SCRIPT["open_dataset"](tmp_path, detection.small_ssd(["cat", "dog"], SIDE), augment=True)
    lefts = set()
    for image, ((*box, kind),) in (dataset[0] for _ in range(20)):
        rows, columns = np.nonzero(image.asnumpy()[0] > 0.75)
        np.testing.assert_allclose(
            box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=2
        )
        assert kind == 1
        lefts.add(box[0])
    assert len(lefts) > 5


def test_the_coco_model_learns_shapes_and_detect_runs_it(run_example, real_data, tmp_path, capsys):
    pytest.importorskip("tflite")
    write_shapes(tmp_path / "train", 40, seed=0)
    labels = write_shapes(tmp_path / "valid", 8, seed=1)
    options = "train", "valid", "--epochs", 3, "--batch-size", 2, "--classes", *detection.SHAPE_CLASSES
    *_, last, _ = run_example("finetune_ssd.py", *options, "--weights", real_data / "ssd/detect.tflite")
    assert figure(last, "mAP") > 0.6
    cli.main(["detect", "--model", "finetuned", "--json", "--threshold", "0.1", "valid/0.png"])
    best = json.loads(capsys.readouterr().out)[0]["results"][0]
    assert any(kind == best["index"] and np.allclose(box, best["box"], atol=8) for *box, kind in labels[0])


@pytest.mark.parametrize(
    ("text", "rows"), [("1 0.5 0.25 0.25 0.5\n\n", [[1, 0.375, 0, 0.625, 0.5]]), ("", [])]
)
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
