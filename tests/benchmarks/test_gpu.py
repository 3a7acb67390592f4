import sys

import pytest

from benchmarks import gpu
from benchmarks.__main__ import main, parse
from benchmarks.contenders import GLUONLIKE, PYTORCH
from benchmarks.results import Measurement
from benchmarks.session import Session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")

ON_GPU = ["--device", "gpu", "--torch-python", sys.executable]


def test_both_frameworks_get_the_gpu_without_tf32(monkeypatch):
    monkeypatch.setenv("CUPY_TF32", "1")
    session, names = parse(ON_GPU)
    assert names == [*gpu.WORKLOADS]
    assert [contender.name for contender in session.contenders] == ["gluonlike", "pytorch"]
    for contender in session.contenders:
        environment = contender.environment(threads=1)
        assert environment["BENCHMARK_DEVICE"] == "gpu"
        assert environment["CUPY_TF32"] == environment["NVIDIA_TF32_OVERRIDE"] == "0"


def test_an_inherited_variable_does_not_move_the_cpu_benchmark(monkeypatch):
    monkeypatch.setenv("BENCHMARK_DEVICE", "gpu")
    assert GLUONLIKE.environment(threads=1)["BENCHMARK_DEVICE"] == "cpu"


@pytest.mark.parametrize("arguments", [["box-nms"], ["scaling"], ["--frameworks", "mxnet"]])
def test_what_runs_only_on_the_cpu_is_refused(arguments, capsys):
    with pytest.raises(SystemExit):
        parse([*ON_GPU, *arguments])
    assert f"unknown name '{arguments[-1]}' for the gpu" in capsys.readouterr().err


def test_without_a_gpu_nothing_is_measured(monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(sys, "argv", ["benchmarks", *ON_GPU])
    with pytest.raises(SystemExit, match=r"gluonlike finds no GPU that it can use\.\n.*DeviceError"):
        main()
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("name", "our_seconds", "ending"),
    [
        ("gru-train", 4, "| 1.50x | 1.5x | met |"),
        ("lm-train", 8, "| 0.75x | 1.5x | **not met** |"),
        ("cell-train", 1, "| 6.00x | 5x | met |"),
        ("cell-train", 3, "| 2.00x | 5x | **not met** |"),
        ("lstm-train", None, "| failed |  |  | 1.5x | not measured |"),
    ],
)
def test_the_table_judges_by_the_targets_for_a_gpu(name, our_seconds, ending, monkeypatch, capsys):
    ours = Measurement(our_seconds, 0, 0, [1.0]) if our_seconds else None
    found = {GLUONLIKE: ours, PYTORCH: Measurement(6, 0, 0, [1.0])}
    monkeypatch.setattr(
        Session, "race", lambda _, entrants, share: {each: found[each[0]] for each in entrants}
    )
    monkeypatch.setattr(gpu, "find", lambda session: "Imaginary GPU")
    monkeypatch.setattr(sys, "argv", ["benchmarks", *ON_GPU, name])
    main()
    output = capsys.readouterr().out
    assert "Imaginary GPU" in output
    assert output.splitlines()[-2].endswith(ending)
