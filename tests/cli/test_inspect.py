from pathlib import Path

import pytest

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.cli import main


@pytest.fixture(autouse=True)
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = nn.Dense(3, "relu", in_units=4, prefix="fc_")
    net.initialize()
    net.hybridize()
    net(nd.ones((1, 4)))
    net.export("net", 7)
    return net


@pytest.fixture
def inspect(capsys):
    def run(line, status=0):
        capsys.readouterr()
        actual = main(["inspect", *line.split()])
        out, err = capsys.readouterr()
        assert actual == status, err
        return " ".join((out + err).split())

    return run


@pytest.mark.parametrize("file", ["net-symbol.json", "net-0007.params"])
def test_either_file_finds_the_other(inspect, file):
    text = inspect(file)
    assert "net-0007.params: 2 arrays of 15 numbers" in text
    assert "arg:fc_weight float32 (3, 4)" in text
    assert "2 operators FullyConnected 1 Activation 1" in text
    assert text.endswith("give the shape of data with --shape.")


def test_a_shape_makes_it_run(inspect, net):
    assert inspect("net-symbol.json --shape 5,4").endswith("It runs: zeros as input give float32[5, 3].")
    assert "shapes do not fit. At node" in inspect("net-symbol.json --shape data=5x9", status=1)
    assert "no input 'image'" in inspect("net-symbol.json --shape image=5,4", status=1)
    net.cast("float16")
    net(nd.ones((1, 4), dtype="float16"))
    net.export("half", format="safetensors")
    assert inspect("half-symbol.json --shape 5,4").endswith("float16[5, 3].")


def test_unknown_operators_and_missing_weights_are_named(inspect):
    Path("odd.json").write_text(Path("net-symbol.json").read_text().replace('"Activation"', '"Warp"'))
    assert "Warp 1 not in gluonlike" in inspect("odd.json --params net-0007.params", status=1)
    nd.save("part.params", {"fc_weight": nd.ones((3, 4))})
    assert "no arrays for fc_bias." in inspect("part.params --symbol net-symbol.json", status=1)


def test_arrays_alone_are_listed_with_their_names_as_text(inspect):
    nd.save("alone.params", {"\x1b[2Jbad": nd.array([float("nan")]), "good": nd.ones(2)})
    assert r"\x1b[2Jbad float32 (1,) not finite good float32 (2,) It has no graph" in inspect("alone.params")


def test_archives(inspect, net):
    trainer = mx.Trainer(net.collect_params(), "adam")
    with mx.autograd.record():
        net(nd.ones((1, 4))).backward()
    trainer.step(1)
    trainer.save_states("net.states")
    assert "4 arrays of 30 numbers" in inspect("net.states")
    Path("text.txt").write_text("one two three\n" * 40)
    options = "--data text.txt --hidden-size 4 --steps 5 --batch-size 3 --epochs 1 --save lm"
    main(["train-lm", *options.split()])
    assert "It runs: a word language model (lstm)" in inspect("lm")


def test_a_file_of_another_kind_is_one_error(inspect):
    Path("page.params").write_text("<html>")
    assert "HTML" in inspect("page.params", status=1)
    assert "No such file" in inspect("absent.params", status=1)


def test_a_published_checkpoint_runs(inspect, real_data):
    graph = real_data / "checkpoints" / "cifar_resnet20_v1-symbol.json"
    assert inspect(f"{graph} --shape 2,3,32,32").endswith("float32[2, 10].")
