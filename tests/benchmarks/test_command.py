import sys

import pytest

from benchmarks.__main__ import parse
from benchmarks.contenders import MXNET, Contender
from benchmarks.models import Additions
from benchmarks.session import QUICK, Session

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
