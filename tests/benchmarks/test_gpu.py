import re
import sys

import pytest

from benchmarks import gpu
from benchmarks.__main__ import main, parse
from benchmarks.contenders import GLUONLIKE, PYTORCH
from benchmarks.results import Measurement
from benchmarks.session import Session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")

ON_GPU = ["--device", "gpu", "--torch-python", sys.executable]


def run_on_imaginary_gpu(monkeypatch, name, measure):
    monkeypatch.setattr(Session, "race", lambda _, entrants: {each: measure(each[0]) for each in entrants})
    monkeypatch.setattr(gpu, "find", lambda session: "Imaginary GPU")
    monkeypatch.setattr(sys, "argv", ["benchmarks", *ON_GPU, name])
    return main()


def test_every_workload_runs_by_default():
    session, names = parse(ON_GPU)
    assert names == [*gpu.WORKLOADS]
    assert [contender.name for contender in session.contenders] == ["gluonlike", "pytorch"]


@pytest.mark.parametrize("inherited", ["0", "1"])
def test_both_frameworks_race_on_the_gpu_without_tf32_and_then_with_it(monkeypatch, inherited):
    names, seen = ("BENCHMARK_DEVICE", "GLUONLIKE_TF32", "BENCHMARK_TORCH_TF32", "NVIDIA_TF32_OVERRIDE"), []
    for name in names[1:]:
        monkeypatch.setenv(name, inherited)

    def measure(contender):
        seen.append((contender.name, *map(contender.environment(threads=1).get, names)))

    run_on_imaginary_gpu(monkeypatch, "gru-train", measure)
    settings = ("gpu", "0", "0", "0"), ("gpu", "1", "1", None)
    assert seen == [(name, *setting) for setting in settings for name in ("gluonlike", "pytorch")]


@pytest.mark.parametrize(("ours", "failures"), [(1.001, []), (1.01, ["float32"]), (1.1, ["float32", "TF32"])])
def test_results_must_agree_more_closely_in_float32(monkeypatch, capsys, ours, failures):
    found = {GLUONLIKE: Measurement(1, 0, 0, [ours]), PYTORCH: Measurement(6, 0, 0, [1.0])}
    assert run_on_imaginary_gpu(monkeypatch, "resnet50-infer", found.get) == bool(failures)
    output = capsys.readouterr()
    assert re.findall(r"results in (\w+) differ", output.err) == failures
    assert output.out.count("results differ") == len(failures)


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
    run_on_imaginary_gpu(monkeypatch, name, found.get)
    output = capsys.readouterr().out
    assert "Imaginary GPU" in output
    assert sum(line.endswith(ending) for line in output.splitlines()) == len(gpu.PRECISIONS)
