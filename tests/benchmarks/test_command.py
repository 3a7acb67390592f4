import sys

import pytest

from benchmarks.__main__ import GROUPS, parse
from benchmarks.contenders import MXNET, Contender
from benchmarks.models import Additions
from benchmarks.session import QUICK, Session
from benchmarks.workloads import WORKLOADS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lstm"], "unknown name 'lstm'"),
        (["--frameworks", "jax"], "unknown name 'jax'"),
        (["--threads", "0"], "at least 1"),
        (["--frameworks", "mxnet", "--mxnet-python", "missing/python"], "no interpreter at missing/python"),
    ],
)
def test_bad_arguments_are_named(arguments, cause, capsys):
    with pytest.raises(SystemExit):
        parse(arguments)
    assert cause in capsys.readouterr().err


def test_the_default_is_some_workloads_and_all_is_everything():
    alone = ["--frameworks", "gluonlike"]
    assert {"lm-train", "resnet50-infer"} <= set(parse(alone)[1]) < set(WORKLOADS)
    assert parse(["all", *alone])[1] == [*WORKLOADS, *GROUPS]


def test_workers_get_the_same_threads_and_no_openblas_handicap(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    monkeypatch.setenv("OPENBLAS_L2_SIZE", "512")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    environment = MXNET.environment(threads=3)
    assert environment["OMP_NUM_THREADS"] == environment["OPENBLAS_NUM_THREADS"] == "3"
    assert not {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"} & environment.keys()


def test_a_peer_that_cannot_start_stays_in_the_standings_with_its_cause():
    absent = Contender("absent", "absent", "gluon", "here", {"BENCHMARK_GLUON_PACKAGE": "absent_package"})
    session = Session([absent], {"here": sys.executable}, threads=1, pace=QUICK)
    assert session.compare(Additions(size=1, count=1)).measurements == {absent: None}
    assert "No module named 'absent_package'" in session.failures[0]
