"""Published models in ONNX Runtime. At their own sizes, the expected values are MXNet's."""

import json

import numpy as np
import pytest

from gluonlike import model_zoo, nd, nn
from gluonlike.cli import main
from gluonlike.model_zoo.language_model import SavedModel
from tests.formats.onnx.support import Exported, exported, normal
from tests.nn.test_published_checkpoints import LSTM_STATES, WITHOUT_FUSION, fingerprint


def export(folder, prefix, *shapes):
    options = [word for shape in shapes for word in ("--shape", shape)]
    assert main(["export", str(prefix), "--out", str(folder / "model.onnx"), *options]) == 0
    return Exported(folder / "model.onnx")


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("cifar_resnet20_v1", (3, 3, 40, 28)),
        ("cifar_resnet20_v2", (3, 3, 40, 28)),
        ("MobileFace_Identification_V1", (2, 1, 100, 100)),
        ("plate_small", (2, 3, 200, 300)),
    ],
)
def test_a_checkpoint_matches_at_two_sizes(real_data, tmp_path, name, other):
    prefix = real_data / "checkpoints" / name
    reference = dict(np.load(f"{prefix}-ref.npz"))
    data = reference.pop("data")
    model = export(tmp_path, prefix, ",".join(map(str, data.shape)))
    for index, output in enumerate(model(data)):
        if name in WITHOUT_FUSION:
            norm, _ = expected = WITHOUT_FUSION[name][index]
            assert fingerprint(output) == pytest.approx(expected, abs=1e-4 * norm)
        else:
            wanted = reference[f"out{index}"]
            np.testing.assert_allclose(output, wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())
    net = nn.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    model.assert_matches(net, normal(*other) * float(data.std()) + float(data.mean()))


def test_the_unrolled_lstm_matches_at_two_batch_sizes(real_data, tmp_path):
    folder = real_data / "checkpoints"
    net = nn.SymbolBlock.imports(
        folder / "digit-nowarpctc-symbol.json", ["data", *LSTM_STATES], folder / "digit-0000.params"
    )
    reference = dict(np.load(folder / "digit-ref.npz"))
    inputs = [nd.array(reference["data"]), *(nd.zeros((1, 128)) for _ in LSTM_STATES)]
    model, wanted = exported(tmp_path, net, *inputs), reference["out0"]
    np.testing.assert_allclose(model.run(*inputs)[0], wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())
    model.assert_matches(net, normal(2, 1, 32, 256), *(normal(2, 128) for _ in LSTM_STATES))


def test_the_coco_checkpoint_detects_what_it_does_in_mxnet(real_data, tmp_path):
    reference = dict(np.load(real_data / "ssd" / "ref.npz"))
    images, expected = reference["images"].transpose(0, 3, 1, 2).astype("float32"), reference["mxnet"]
    model = export(tmp_path, real_data / "ssd" / "ssd_mobilenet_v1_075_coco", "1,3,300,300")
    for count in 1, 4:
        np.testing.assert_allclose(model(images[:count])[0][:, :100], expected[:count], atol=1e-4)


def test_the_coco_ssd_of_the_zoo_matches_on_photographs(real_data, tmp_path):
    net = model_zoo.get_model("ssd_300_mobilenet0.75_coco")
    model_zoo.detection.load_weights(net, real_data / "ssd" / "detect.tflite")
    model = exported(tmp_path, net)
    assert model.shapes == [(None, 3, 300, 300)]
    images = nd.stack(*map(net.preprocess, np.load(real_data / "ssd" / "ref.npz")["images"]))
    for count in 1, 4:
        model.assert_matches(net, images[:count])
    assert json.loads(model.metadata["classes"])[int(model.run(images[:1])[0][0, 0, 0])] == "person"


def test_a_trained_language_model_matches_at_two_lengths(real_data, tmp_path):
    text, saved = tmp_path / "text.txt", tmp_path / "words.lm"
    text.write_text((real_data / "ptb" / "ptb.valid.txt").read_text()[:20_000])
    assert main(["train-lm", "--data", str(text), "--epochs", "1", "--save", str(saved)]) == 0
    model, net = export(tmp_path, saved), SavedModel.load(saved).build()
    for steps, batch in (1, 1), (35, 4):
        tokens = nd.arange(steps * batch, dtype="int64").reshape((steps, batch))
        model.assert_matches(net, tokens, net(tokens, net.begin_state(batch))[1])
