import re

from gluonlike.cli import check, check_workloads, main


def test_check_compares_the_cpus_kernels_with_the_references_and_times_a_step(monkeypatch, capsys):
    monkeypatch.setattr(check, "COMPARISONS", {"training": check.COMPARISONS["training"]})
    monkeypatch.setattr(check_workloads, "TIMED_MODEL", check_workloads.LanguageModel(16, 50, 4, 3))
    assert main(["check"]) == 0
    report = capsys.readouterr().out
    assert 0 < float(re.search(r"\n  training +(\S+) +ok\n", report)[1]) < 1e-5
    assert re.search(r"\n  step +[\d.]+ ms, the median of 20\n\nAll checks passed.\n$", report)
