"""A fast path is tried before its first use, switched off if it is wrong, and the verdict is shown."""

import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike import cli, nd
from gluonlike.cli import check, check_workloads
from gluonlike.core import devices, dispatch
from gluonlike.errors import ArgumentError
from gluonlike.kernels.cuda import cudnn_api, libraries
from gluonlike.kernels.cuda.fast_paths import FAST_PATHS, Unavailable
from tests.support.standin import cublas, hardware, headers, streams

MATRIX = np.random.default_rng(0).uniform(-1, 1, (5, 5)).astype(np.float32)


@pytest.fixture
def restart(machine, monkeypatch, tmp_path):
    """Starts with an empty cache folder. `restart(name)` forgets what a new process would of that path."""
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path))

    def restart(name):
        monkeypatch.setattr(FAST_PATHS[name], "_verdicts", {})
        dispatch.forget_prepared_calls()

    return restart


def assert_multiplies(device):
    x = nd.array(MATRIX, device)
    assert_allclose(nd.dot(x, x).asnumpy(), MATRIX @ MATRIX, atol=1e-6)


def verdict(name, index=0):
    with devices.activated(mx.gpu(index)):
        return FAST_PATHS[name].verdict()


def refuse(*arguments):
    raise headers.Refusal("ARCH_MISMATCH")


FAULTS = {
    "failed with LibraryError: cublasGemmEx returned CUBLAS_STATUS_ARCH_MISMATCH": ("cublasGemmEx", refuse),
    "differs from the plain path by nan": ("cublasGemmEx", lambda *arguments: None),
    r"differs from the plain path by 0\.000": (
        "_product",
        lambda a, b, _: cublas.as_tf32(a) @ cublas.as_tf32(b),
    ),
}


@pytest.mark.parametrize("explanation", FAULTS, ids=["refuses", "writes nothing", "rounds to TF32"])
def test_a_faulty_path_is_switched_off_and_stays_so(restart, monkeypatch, explanation):
    line = rf"^The fast path 'cublas' is switched off on gpu\(0\), because it {explanation}[^\n]*$"
    with monkeypatch.context() as fault:
        fault.setattr(cublas, *FAULTS[explanation])
        restart("cublas")
        with pytest.warns(UserWarning, match=line):
            assert_multiplies(mx.gpu(0))
        nd.dot(nd.ones((2, 3), mx.gpu(0)), nd.ones((3, 2), mx.gpu(0)))  # Another warning would be an error.
    restart("cublas")
    with pytest.warns(UserWarning, match=line):
        assert_multiplies(mx.gpu(0))
    assert_multiplies(mx.gpu(1))
    assert (verdict("cublas", 0).state, verdict("cublas", 1).state) == ("off", "on")


def test_graphs_that_run_nothing_are_switched_off(restart, monkeypatch):
    monkeypatch.setattr(streams.Graph, "_run", lambda graph: None)
    restart("graphs")
    with devices.activated(mx.gpu(0)), pytest.warns(UserWarning, match="'graphs' is switched off.*differs"):
        assert not FAST_PATHS["graphs"].is_on()


def test_a_path_is_tried_once_until_the_software_changes(restart, machine, monkeypatch):
    def waits_in_a_new_process():
        restart("cublas")
        machine.synchronisations = 0
        assert_multiplies(mx.gpu(0))
        return machine.synchronisations

    assert waits_in_a_new_process() > 1
    assert waits_in_a_new_process() == 1
    monkeypatch.setattr(FAST_PATHS["cublas"], "_requires", lambda: "99.0.0")
    assert waits_in_a_new_process() > 1


@pytest.mark.parametrize("contents", [b"", b"\xff", b"7", b'["maybe", ""]'])
def test_a_damaged_verdict_counts_as_none(restart, tmp_path, contents):
    restart("cublas")
    assert_multiplies(mx.gpu(0))
    (file,) = tmp_path.glob("verdicts/*/*")
    file.write_bytes(contents)
    restart("cublas")
    assert verdict("cublas").state == "untried"


def test_running_out_of_memory_is_no_verdict(restart, machine):
    restart("cublas")
    machine.memory_limit = 2000
    with pytest.raises(mx.errors.DeviceError, match="out of memory"):
        assert_multiplies(mx.gpu(0))
    assert verdict("cublas").state == "untried"


def test_a_failure_on_a_full_gpu_lasts_for_one_process(restart, machine, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(machine, "memory_limit", 1 << 27)
        full.setattr(cublas, "cublasGemmEx", refuse)
        restart("cublas")
        with pytest.warns(UserWarning, match="'cublas' is switched off"):
            assert_multiplies(mx.gpu(0))
    restart("cublas")
    assert_multiplies(mx.gpu(0))
    assert verdict("cublas").state == "on"


def test_an_interrupted_trial_is_no_verdict(restart, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(cublas, "cublasGemmEx", interrupt)
    restart("cublas")
    with pytest.raises(KeyboardInterrupt):
        assert_multiplies(mx.gpu(0))
    assert verdict("cublas").state == "untried"


def test_a_fault_that_fails_every_later_call_is_remembered(restart, monkeypatch):
    def illegal_access(*arguments):
        raise hardware.CUDARuntimeError("cudaErrorIllegalAddress")

    with monkeypatch.context() as fault:
        fault.setattr(cublas, "cublasGemmEx", illegal_access)
        fault.setattr(hardware.Device, "mem_info", property(illegal_access))
        restart("cublas")
        with devices.activated(mx.gpu(0)):
            FAST_PATHS["cublas"].retry()
    restart("cublas")
    assert str(verdict("cublas")) == "off: it failed with CUDARuntimeError: cudaErrorIllegalAddress"


PAUSED_TRIAL = """
import pytest
import gluonlike as mx
from tests.support import standin

def pause(*arguments, product=standin.cublas._product):
    standin.cublas._product = product
    input("in the trial\\n")
    return product(*arguments)

standin.install(pytest.MonkeyPatch())
standin.cublas._product = pause
x = mx.nd.ones((2, 2), mx.gpu(0))
mx.nd.dot(x, x)
"""


@pytest.fixture
def other_process(restart):
    """It is in the middle of cuBLAS's trial, and goes on when it reads a line."""
    restart("cublas")
    environment = os.environ | {"GLUONLIKE_GPU_DISABLE": "graphs"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", PAUSED_TRIAL], env=environment, **pipes) as process:
        assert process.stdout.readline() == b"in the trial\n"
        yield process


def test_a_trial_that_ends_its_process_leaves_the_path_off_until_a_retry(other_process):
    other_process.kill()
    with pytest.warns(UserWarning, match="'cublas' is switched off .* its last trial did not finish"):
        assert_multiplies(mx.gpu(0))
    with devices.activated(mx.gpu(0)):
        assert FAST_PATHS["cublas"].retry().state == "on"


def test_a_trial_in_another_process_is_waited_for(other_process, machine):
    threading.Timer(0.3, other_process.stdin.write, [b"\n"]).start()
    assert_multiplies(mx.gpu(0))
    assert (verdict("cublas").state, machine.synchronisations) == ("on", 1)


def test_without_cudnn_convolution_works_and_nothing_warns(restart, monkeypatch):
    assert mx.runtime.Features().is_enabled("CUDNN")

    def missing():
        raise Unavailable("cudnn is not installed")

    restart("cudnn")
    monkeypatch.setattr(FAST_PATHS["cudnn"], "_requires", missing)
    ones = nd.ones((2, 2, 3, 3), mx.gpu(0))
    assert (nd.Convolution(ones, ones, kernel=(3, 3), num_filter=2, no_bias=True).asnumpy() == 18).all()
    assert str(verdict("cudnn")) == "unavailable: cudnn is not installed"
    assert not mx.runtime.Features().is_enabled("CUDNN")


def test_the_installed_cudnn_is_found_and_a_missing_library_is_named(monkeypatch):
    from cuda import pathfinder

    def not_found(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    assert libraries.open_library(cudnn_api.LIBRARY.name).cudnnGetVersion() >= 90000
    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", not_found)
    with pytest.raises(Unavailable, match=r"cudnn is not installed \(the cuda12 and cuda13 extras"):
        libraries.open_library("cudnn")


def test_a_misspelt_path_cannot_be_disabled(machine, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "cublas, graph")
    with pytest.raises(ArgumentError, match=r"names 'graph', but the fast paths are .*graphs"):
        assert_multiplies(mx.gpu(0))


def test_info_shows_each_gpus_verdicts_and_tries_nothing(restart, machine, monkeypatch, capsys):
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "int8")
    restart("cublas")
    assert_multiplies(mx.gpu(1))
    restart("cublas")
    machine.launches = 0
    cli.main(["info"])
    _, first, second = re.split(r"\ngpu\(\d\) +Stand-in, sm_\d+", capsys.readouterr().out)
    assert "\n  cublas         untried\n" in first
    assert "\n  cublas         on\n" in second
    assert "\n  int8           disabled: GLUONLIKE_GPU_DISABLE names it\n" in second
    assert machine.launches == 0


@pytest.fixture
def small_check(monkeypatch):
    monkeypatch.setattr(check_workloads, "TIMED_MODEL", check_workloads.LanguageModel(16, 50, 4, 3))
    monkeypatch.setattr(check, "_WARM_UP", 5)
    monkeypatch.setattr(check, "_TIMED", 2)


def test_check_reports_versions_paths_comparisons_hits_and_time(gpu, small_check, monkeypatch, capsys):
    monkeypatch.setattr(hardware.machine, "finds_races", False)
    assert cli.main(["check", "--device", "gpu"]) == 0
    report = capsys.readouterr().out
    lines = [
        *(rf"{name} +\d+\.\d+\.\d+" for name in ("cuBLAS", "cuDNN")),
        *(rf"  {name} +on" for name in FAST_PATHS),
        *(rf"  {name} +\d\.\de[-+]\d+ +ok" for name in check_workloads.COMPARISONS),
        r"  step +[\d.]+ ms, the median of 2",
        r"  graph hits +[1-9]\d+% of \d+ runs of programs",
    ]
    assert [line for line in lines if not re.search(f"^{line}$", report, re.MULTILINE)] == []


def test_check_fails_on_what_the_trials_miss(restart, small_check, monkeypatch, capsys):
    product = cublas._product
    monkeypatch.setattr(cublas, "_product", lambda a, b, how: product(a, b, how) * (1 + (b.shape[1] == 200)))
    monkeypatch.setattr(check, "COMPARISONS", {"Dense": check.COMPARISONS["Dense"]})
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "cudnn,int8,recurrence")
    assert cli.main(["check", "--device", "gpu"]) == 1
    report, complaint = capsys.readouterr()
    assert re.search(r"Dense +\S+ +FAILED, above 1e-04\n", report)
    assert complaint == "gluonlike: error: These checks failed on gpu(0): Dense.\n"
