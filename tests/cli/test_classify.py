import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonlike import nd, sym
from gluonlike.cli import main
from gluonlike.model_zoo.pretrained import Preprocessing, write_meta
from tests.data.conftest import loopback_only as loopback_only
from tests.data.conftest import server as server

COLORS = {
    "red": (1, -1, -1),
    "green": (-1, 1, -1),
    "blue": (-1, -1, 1),
    "white": (1, 1, 1),
    "black": (-1, -1, -1),
    "yellow": (1, 1, -1),
}


def export(prefix, head=lambda scores: scores, classes=tuple(COLORS)):
    """A model that scores each colour by its product with the top left pixel, scaled to -1 to 1."""
    corner = sym.var("data").slice(begin=(None, None, 0, 0), end=(None, None, 1, 1))
    head(sym.FullyConnected(corner, num_hidden=6, no_bias=True, name="fc")).save(f"{prefix}-symbol.json")
    nd.save(f"{prefix}-0000.params", {"arg:fc_weight": nd.array(list(COLORS.values()))})
    write_meta(prefix, classes, Preprocessing(8, mean=[127.5] * 3, std=[127.5] * 3))


def paint(path, color="red", mode="RGB", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (8, 8), color).save(path, **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    export("colors")
    paint("red.png")


@pytest.fixture
def classify(capsys):
    def run(*arguments, model="colors", status=0):
        actual = main(["classify", "--model", model, *arguments])
        output = capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


def best(output):
    return {
        each["image"]: each["results"][0]["class"] for each in json.loads(output.out) if "results" in each
    }


@pytest.mark.parametrize("model", ["colors", "colors-symbol.json", "./soft"])
def test_the_top_five_are_printed_with_their_probabilities(classify, model):
    export("soft", sym.SoftmaxOutput)
    # The softmax of 3, -1, -1, -1, 1 and 1.
    lines = "red.png", "  0.754  red", "  0.102  black", "  0.102  yellow", "  0.014  green", "  0.014  blue"
    assert tuple(classify("red.png", "--device", "cpu:1", model=model).out.splitlines()) == lines


def test_folders_are_searched_in_order(classify):
    for name in "b.PNG", "a/c.jpg", ".hidden/d.png", "._b.png":
        paint(f"photos/{name}")
    Path("photos/notes.txt").write_text("no image")
    Path("photos/loop").symlink_to(".")
    assert list(best(classify("red.png", "photos", "--json"))) == [
        "red.png",
        os.path.join("photos", "a", "c.jpg"),
        os.path.join("photos", "b.PNG"),
    ]


def test_every_kind_of_image_is_seen_as_a_viewer_shows_it(classify):
    paint("kinds/grey.png", 250, "L")
    paint("kinds/palette.gif", (0, 0, 255), "P")
    paint("kinds/alpha.png", (255, 0, 0, 0), "RGBA")
    paint("kinds/cmyk.jpg", (0, 0, 255, 0), "CMYK")
    Image.fromarray(np.full((8, 8), 1000, np.uint16)).save("kinds/deep.png")
    turned, exif = Image.new("RGB", (8, 8), "red"), Image.Exif()
    turned.putpixel((0, 7), (0, 255, 0))
    exif[0x0112] = 6  # Turning clockwise brings the bottom left to the top left.
    turned.save("kinds/turned.png", exif=exif)
    assert {Path(path).stem: name for path, name in best(classify("kinds", "--json")).items()} == {
        "grey": "white",
        "palette": "blue",
        "alpha": "white",
        "cmyk": "yellow",
        "deep": "black",
        "turned": "green",
    }


def test_unreadable_images_are_named_and_the_rest_go_on(classify):
    Path("cut.png").write_bytes(Path("red.png").read_bytes()[:45])
    Path("empty").mkdir()
    output = classify("cut.png", "gone.png", "empty", "red.png", "--json", status=1)
    assert best(output) == {"red.png": "red"}
    failed = [entry for entry in json.loads(output.out) if "error" in entry]
    assert [entry["image"] for entry in failed] == ["cut.png", "gone.png", "empty"]
    *lines, last = output.err.splitlines()
    assert all(f"'{entry['image']}'" in line for entry, line in zip(failed, lines, strict=True))
    assert "3 of 4" in last


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_names_stay_text(classify):
    name = os.fsdecode('é "{0}%s\n\x1b[2J'.encode() + b"\xff.png")
    shown = r'é "{0}%s\n\x1b[2J\udcff.png'
    paint(name)
    export("odd", classes=["{score}\n", *"abcde"])
    output = classify(name, f"gone {name}", model="odd", status=1)
    assert output.out.splitlines()[:2] == [shown, r"  0.754  {score}\n"]
    assert f"'gone {shown}'" in output.err
    assert best(classify(name, "--json", model="odd")) == {name: "{score}\n"}


def test_no_model_is_fetched_when_there_is_no_image(classify, server):
    assert "Cannot read 'gone.png'" in classify("gone.png", model="alexnet", status=1).err
    assert server.requests == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("resnet50", "closest are"),
        ("alexnet", "resnet50_v1b"),
        ("models/none", "models/none-symbol.json"),
        ("few", "each of 2 classes, but gave the shape (1, 6)"),
        ("pair", "gave 2 arrays"),
        ("broken", "not finite"),
    ],
)
def test_a_model_that_cannot_be_used_is_explained(classify, model, message):
    export("few", classes=["cat", "dog"])
    export("pair", lambda scores: sym.Group([scores, -scores]))
    export("broken", sym.sqrt)
    assert message in classify("red.png", model=model, status=1).err
