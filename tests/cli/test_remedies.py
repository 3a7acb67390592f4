"""A command's error names a remedy that its user has, and never an argument of a Python function."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonlike import nd, nn
from gluonlike.cli import main
from gluonlike.errors import CheckpointError
from gluonlike.model_zoo import detection
from gluonlike.model_zoo.pretrained import Preprocessing, write_meta
from tests.data.conftest import loopback_only as loopback_only

TRAIN = "train-lm --data text.txt --embedding-size 4 --hidden-size 4 --epochs 1 --batch-size 2"
REMEDIES = {
    "detect a.png --weights other.params": "weights that were saved from this model",
    "detect a.png --weights list.params": "a model's .params file",
    "detect a.png --weights array.npy": ".npy format",
    "detect a.png": "--weights",
    "detect a.png --model ssd_512_resnet50_v1_voc": "--weights",
    "classify a.png --model alexnet": "--model also takes",
    "classify a.png --model vgg11": "timm/vgg11.tv_in1k: GLUONLIKE_OFFLINE",
    "classify a.png --model ssd_300_mobilenet0.75_coco": "`gluonlike detect`",
    "classify a.png --model extra": "weights that were saved from this model",
    "classify a.png --model half": "an export of it in float32",
    "classify a.png --model resized": "the size in its -meta.json",
    "quantize a.png --out small --model ssd_300_mobilenet0.75_coco": "--weights",
    "quantize a.png --out small --model half": "an export of it in float32",
    "quantize a.png --out lone --model extra": "'lone-0000.params' exists",
    "inspect extra-symbol.json --params other.params": "with --params",
    "inspect other.params --shape 1": "with --symbol",
    f"{TRAIN} --min-count 999": "Lower --min-count",
    f"{TRAIN} --lr 0": "--learning-rate must be",
    f"{TRAIN} --tied --hidden-size 5": "--embedding-size and --hidden-size",
    f"{TRAIN} --data latin.txt": "with --encoding",
    f"{TRAIN} --data ptb": "--data also takes",
    "train-lm --resume model.lm --hidden-size 5": "with --hidden-size 4",
    "generate model.lm --top-k 0": "--top-k must be",
}


def export(prefix, dtype="float32", side=4):
    net = nn.HybridSequential()
    net.add(nn.Dense(2))
    net.initialize()
    net.cast(dtype)
    net.hybridize()
    net(nd.ones((1, 3, 4, 4), dtype=dtype))
    net.export(prefix)
    write_meta(prefix, ["cat", "dog"], Preprocessing(side))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("remedies"))
        Image.new("RGB", (8, 8)).save("a.png")
        Path("text.txt").write_text("a b c d e\n" * 40)
        Path("latin.txt").write_bytes(b"caf\xe9\n" * 40)
        nd.save("other.params", {"other": nd.ones(1)})
        nd.save("list.params", [nd.ones(1)])
        shutil.copy("other.params", "lone-0000.params")
        np.save("array.npy", np.ones(1))
        export("half", "float16")
        export("resized", side=5)
        export("extra")
        nd.save("extra-0000.params", nd.load("extra-0000.params") | {"arg:more": nd.ones(1)})
        assert main([*TRAIN.split(), "--save", "model.lm"]) == 0
    return folder


@pytest.fixture(autouse=True)
def offline(files, monkeypatch):
    monkeypatch.chdir(files)
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    for module in "model_zoo.pretrained.files", "data.text.published":
        monkeypatch.setattr(f"gluonlike.{module}.cache_folder", lambda: files / "cache")


@pytest.mark.parametrize("line", REMEDIES, ids=lambda line: line.replace(TRAIN, "train-lm"))
def test_the_remedy_is_one_that_the_command_has(capsys, line):
    assert main(line.split()) == 1
    message = capsys.readouterr().err
    assert REMEDIES[line] in message
    assert not re.search(r"\w=True|\w\(\)|astype|numpy\.", message)


def test_a_program_still_reads_its_own_remedy_after_a_command():
    assert main(["detect", "a.png", "--weights", "other.params"]) == 1
    with pytest.raises(CheckpointError, match="allow_missing=True"):
        nn.Dense(2).load_parameters("other.params")


def test_a_detector_takes_weights_of_another_element_type():
    saved, loaded = (detection.small_ssd(["cat"]) for _ in range(2))
    saved.initialize()
    saved(nd.zeros((1, 3, 48, 48)))
    saved.save_parameters("small.params")
    nd.save("small.params", halves := {k: a.astype("float16") for k, a in nd.load("small.params").items()})
    detection.load_weights(loaded, "small.params")
    for key, parameter in loaded._collect_params_with_prefix().items():
        expected = halves[key].asnumpy().astype("float32")
        np.testing.assert_array_equal(parameter.data().asnumpy(), expected, strict=True)
