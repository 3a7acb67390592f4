from benchmarks.contenders import CONTENDERS
from benchmarks.groups import speed
from benchmarks.session import QUICK, Session
from benchmarks.workloads import WORKLOADS


def test_only_frameworks_with_the_operators_take_part():
    entrants = Session(CONTENDERS, {}, threads=1, pace=QUICK).entrants(WORKLOADS["box-nms"].model)
    assert [contender.name for contender, _ in entrants] == ["gluonlike", "mxnet", "mxnet-naive"]


def test_ssd_is_skipped_without_its_checkpoint(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GLUONLIKE_TEST_DATA", str(tmp_path))
    session = Session(CONTENDERS, {}, threads=1, pace=QUICK)
    speed.run(session, ["ssd-infer"])
    assert "Skipped ssd-infer: it needs GLUONLIKE_TEST_DATA" in capsys.readouterr().out
    assert not session.standings
    (tmp_path / "ssd").mkdir()
    assert WORKLOADS["ssd-infer"].model.unmet_need() is None
