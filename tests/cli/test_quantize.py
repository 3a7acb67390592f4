import json
from pathlib import Path

import pytest

from gluonlike import sym
from gluonlike.cli import main
from tests.cli.test_classify import export, paint


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("colors")
    for color in "red", "blue":
        paint(f"pictures/{color}.png", color)


@pytest.fixture
def command(capsys):
    def run(line, status=0):
        actual, output = main(line.split()), capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


def test_classify_takes_the_result(command):
    assert "Own error" in command("quantize pictures --model colors --out small --report").out
    assert "_contrib_int8_dense" in Path("small-symbol.json").read_text()
    entries = json.loads(command("classify pictures --model small --json").out)
    assert [entry["results"][0]["class"] for entry in entries] == ["blue", "red"]


def test_an_unreadable_image_is_named_and_the_rest_calibrate(command):
    Path("pictures/broken.png").write_text("<html>")
    assert "broken.png" in command("quantize pictures --model colors --out small", status=1).err
    command("classify pictures/red.png --model small")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out colors", "add --overwrite"),
        ("--out missing/small", "a folder that exists"),
        ("--out small --count 0", "must be positive"),
        ("--out small --exclude conv", "matches no layer"),
        ("--out small --weights colors-0000.params", "Leave out --weights"),
        ("--out small --model alexnet --weights colors-0000.params", "--weights is for the detectors"),
    ],
)
def test_mistakes_write_nothing(command, options, message):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert message in command(f"quantize pictures --model colors {options}", status=1).err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_generate_in_8_bits_writes_what_the_model_learned(command):
    Path("text.txt").write_text("the shop is open today\n" * 40)
    command(
        "train-lm --data text.txt --embedding-size 8 --hidden-size 8 --steps 5 --batch-size 3 --lr 2 "
        "--layers 1 --dropout 0 --save m"
    )
    assert (
        command("generate m --int8 --temperature 0 --prompt the --words 4").out == "the shop is open today\n"
    )


def test_a_checkpoint_with_a_loss_head_is_quantized(command):
    export("module", lambda scores: sym.SoftmaxOutput(scores, name="softmax"))
    command("quantize pictures --model module --out small")
    assert (
        json.loads(command("classify pictures/red.png --model small --json").out)[0]["results"][0]["class"]
        == "red"
    )


def test_detect_takes_the_coco_model_quantized_from_its_own_file(command, real_data):
    Path("data").symlink_to(real_data)
    model = "--model ssd_300_mobilenet0.75_coco --weights data/ssd/detect.tflite"
    command(f"quantize data/photos {model} --out small --mode naive --count 2")
    entries = json.loads(command("detect data/photos --model small --json").out)
    assert [entry["results"][0]["class"] for entry in entries] == ["person", "person", "cat", "cup"]
