from gluonlike.formats.model_files import last_epoch


def test_the_last_epoch_is_the_highest_number_of_that_very_prefix(tmp_path, monkeypatch):
    own = "a.b-9999.params", "a.b-10000.safetensors"
    others = "a.b-020000.params", "a.b-30000.states", "axb-40000.params", "a.b-2-50000.params"
    for name in own + others:
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    assert [last_epoch(prefix) for prefix in (tmp_path / "a.b", "a.b", "a")] == [10000, 10000, None]
