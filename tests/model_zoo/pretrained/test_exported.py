import json
from pathlib import Path

import pytest

from gluonlike import MXNetError, nd, nn, sym
from gluonlike.errors import FormatError
from gluonlike.model_zoo.pretrained import Preprocessing, load_exported, read_meta, write_meta

VERSION_1 = {
    "format": "gluonlike-meta",
    "version": 1,
    "preprocessing": {
        "size": 4,
        "short_side": 5,
        "mean": [1, 2, 3],
        "std": [4, 5, 6],
        "interpolation": "pillow-bicubic",
    },
    "classes": ["thé", '"\n'],
}
MEANING = ["thé", '"\n'], Preprocessing(4, 5, (1, 2, 3), (4, 5, 6), "pillow-bicubic")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(prefix, weight, epoch, **options):
    net = nn.Dense(2, use_bias=False, in_units=1, prefix="dense_")
    net.initialize()
    net.weight.set_data(nd.full((2, 1), weight))
    net.hybridize()
    net(nd.ones((1, 1)))
    net.export(prefix, epoch, **options)


def test_version_1_is_written_and_read():
    assert json.loads(Path(write_meta("a", *MEANING)).read_text()) == VERSION_1
    Path("b-meta.json").write_text(json.dumps(VERSION_1))
    assert read_meta("b") == MEANING


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<html>", "Expecting value"),
        ("[]", "write_meta did not write it"),
        (json.dumps(VERSION_1 | {"version": 2}), "version 2, which needs a newer"),
        (json.dumps(VERSION_1 | {"classes": "cat"}), "classes must be a list"),
        (json.dumps(VERSION_1 | {"preprocessing": {"size": -1}}), "size to be"),
        (json.dumps(VERSION_1 | {"preprocessing": {"size": 1, "bgr": True}}), "bgr"),
        (json.dumps({"format": "gluonlike-meta", "version": 1}), "lacks 'classes'"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_explained(text, cause):
    Path("a-meta.json").write_text(text)
    with pytest.raises(FormatError, match=rf"a-meta\.json.*{cause}"):
        read_meta("a")


def test_bad_arguments_keep_the_old_file():
    write_meta("a", *MEANING)
    for arguments in ([1, 2], MEANING[1]), (MEANING[0], abs):
        with pytest.raises(MXNetError, match="must be"):
            write_meta("a", *arguments)
    assert read_meta("a") == MEANING


def test_the_highest_epoch_is_loaded_unless_one_is_named():
    export("net[1]", 3, epoch=3)
    export("net[1]", 12, epoch=12, format="safetensors")
    export("net[1]-int8", 99, epoch=99)
    write_meta("net[1]", *MEANING)
    net = load_exported("net[1]-symbol.json")
    assert (net.classes, net.preprocess) == MEANING
    assert net(nd.ones((1, 1))).asnumpy().tolist() == [[12, 12]]
    assert load_exported("net[1]", epoch=3)(nd.ones((1, 1))).asnumpy().tolist() == [[3, 3]]


def test_a_checkpoint_of_module_needs_no_labels():
    scores = sym.FullyConnected(sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    sym.SoftmaxOutput(scores, name="softmax").save("a-symbol.json")
    nd.save("a-0000.params", {"arg:fc_weight": nd.ones((2, 1))})
    write_meta("a", *MEANING)
    net = load_exported("a")
    for batch in 1, 3:
        assert net(nd.ones((batch, 1))).asnumpy().tolist() == [[0.5, 0.5]] * batch


@pytest.mark.parametrize(("name", "advice"), [("a-meta.json", "write_meta"), ("a-0000.params", "no weights")])
def test_a_missing_part_is_named(name, advice):
    export("a", 1, epoch=0)
    write_meta("a", *MEANING)
    Path(name).unlink()
    with pytest.raises(FormatError, match=advice) as caught:
        load_exported("a")
    assert name in str(caught.value)
