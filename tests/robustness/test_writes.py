"""Whatever stops a save, the old version or the new one loads, whole."""

import contextlib
import json
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gluonlike as mx
from gluonlike import nd
from gluonlike.support import atomic_commit
from tests.kernels.support import run_python
from tests.robustness.savers import SAVERS, SIZE, load_export, save_export

needs_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, rlimits or syncing a folder")
for_each_saver = pytest.mark.parametrize(("save", "load"), SAVERS.values(), ids=SAVERS)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def killing(function, *arguments):
    return run_python(
        f"from tests.robustness import killing; killing.{function}{arguments!r}", OMP_NUM_THREADS=1
    )


@needs_unix
def test_two_hundred_kills_at_random_moments(tmp_path):
    assert killing("at_random_moments", str(tmp_path), 200) == "200"


@needs_unix
def test_a_kill_at_each_step_finds_one_point_where_all_files_change(tmp_path):
    histories = killing("at_every_step", f"{tmp_path}").split()
    assert [bool(re.fullmatch("1+22+", history)) for history in histories] == [True] * len(SAVERS)


@contextlib.contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@needs_unix
@for_each_saver
def test_running_out_of_room_is_an_error_that_changes_nothing(tmp_path, save, load):
    save(tmp_path, 1)
    before = contents(tmp_path)
    with pytest.raises(OSError, match="too large") as caught, files_limited_to(SIZE):
        save(tmp_path, 2)
    assert Path(caught.value.filename).name in before
    assert contents(tmp_path) == before


def failing_at(monkeypatch, name, number, failure, after=False):
    function, calls = getattr(os, name), []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) != number or after:
            function(*arguments)
        if len(calls) == number:
            raise failure

    monkeypatch.setattr(os, name, call)


@pytest.mark.parametrize(
    ("name", "number"), [("fsync", 1), ("fsync", 2), ("fsync", 3), ("replace", 1), ("replace", 2)]
)
def test_a_disk_that_fills_late_changes_nothing(tmp_path, monkeypatch, name, number):
    save_export(tmp_path, 1)
    before = contents(tmp_path)
    failing_at(monkeypatch, name, number, OSError(28, "No space left on device"))
    with pytest.raises(OSError, match=r"No space.*net-"):
        save_export(tmp_path, 2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("after", "version"), [(False, 1), (True, 2)])
def test_ctrl_c_around_the_deciding_rename_leaves_no_mixture_and_no_litter(
    tmp_path, monkeypatch, after, version
):
    save_export(tmp_path, 1)
    failing_at(monkeypatch, "replace", 2, KeyboardInterrupt(), after)
    with pytest.raises(KeyboardInterrupt):
        save_export(tmp_path, 2)
    assert sorted(os.listdir(tmp_path)) == ["net-0000.params", "net-symbol.json"]
    assert load_export(tmp_path) == [version] * 2


@pytest.fixture
def syncs(monkeypatch):
    """The inode and the size of each file that is synced."""
    seen, sync = [], os.fsync

    def record(descriptor):
        facts = os.fstat(descriptor)
        seen.append("folder" if stat.S_ISDIR(facts.st_mode) else (facts.st_ino, facts.st_size))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", record)
    return seen


def identities(folder):
    return {(path.stat().st_ino, path.stat().st_size) for path in folder.iterdir()}


@needs_unix
@for_each_saver
def test_every_file_is_synced_whole_and_then_its_folder(tmp_path, syncs, save, load):
    save(tmp_path, 1)
    assert identities(tmp_path) <= set(syncs)
    assert syncs[-1] == "folder"


def test_records_are_synced_when_their_writer_closes(tmp_path, syncs):
    with mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w") as writer:
        writer.write_idx(0, b"record")
    assert identities(tmp_path) <= set(syncs)


def test_files_saved_together_appear_at_the_end_in_their_last_version(tmp_path):
    with mx.save_together():
        nd.save(tmp_path / "a", nd.zeros(1))
        with contextlib.suppress(ValueError), mx.save_together():
            nd.save(tmp_path / "abandoned", nd.zeros(1))
            raise ValueError
        with mx.save_together():
            nd.save(tmp_path / "a", nd.ones(1))
        assert not list(tmp_path.glob("[!.]*"))
    assert os.listdir(tmp_path) == ["a"]
    assert nd.load(tmp_path / "a")[0].asscalar() == 1


@pytest.fixture
def half_renamed(tmp_path, monkeypatch):
    """A folder whose export of version 2 is decided, and lacks its last rename."""
    (folder := tmp_path / "first").mkdir()
    save_export(folder, 1)
    with monkeypatch.context() as patch:
        failing_at(patch, "replace", 3, KeyboardInterrupt())
        with pytest.raises(KeyboardInterrupt):
            save_export(folder, 2)
    assert len(os.listdir(folder)) == 4
    return folder


def test_an_unfinished_save_is_finished_even_after_its_folder_moves(half_renamed):
    moved = half_renamed.rename(half_renamed.with_name("second"))
    assert load_export(moved) == [2, 2]
    assert len(os.listdir(moved)) == 2


def test_an_unfinished_save_never_undoes_a_later_one(half_renamed):
    mx.sym.var("later").save(half_renamed / "net-symbol.json")
    assert mx.sym.load(half_renamed / "net-symbol.json").name == "later"


def test_a_note_moves_nothing_but_its_own_partial_file(half_renamed):
    (note,) = half_renamed.glob(".*.pending")
    _, partial, decider = json.loads(note.read_text())
    (half_renamed / "thesis").write_text("years of work")
    for names in ["thesis", partial], ["net-symbol.json", "thesis"], ["../thesis", partial], [1, None]:
        note.write_text(json.dumps([*names, decider]))
        with pytest.raises(FileNotFoundError):
            mx.sym.load(half_renamed / "net-symbol.json")
        assert (half_renamed / "thesis").read_text() == "years of work"


def test_only_partial_files_of_long_ago_are_swept(tmp_path):
    old, young, foreign = ".a.0123abcd.partial", ".b.0123abcd.partial", "notes.partial"
    for name in old, young, foreign:
        (tmp_path / name).touch()
    for name in old, foreign:
        os.utime(tmp_path / name, (0, 0))
    nd.save(tmp_path / "c", nd.ones(1))
    assert set(os.listdir(tmp_path)) == {young, foreign, "c"}


def test_sweeping_finishes_a_save_before_it_deletes(half_renamed):
    for path in half_renamed.iterdir():
        os.utime(path, (0, 0))
    atomic_commit.sweep_once.cache_clear()
    nd.save(half_renamed / "other", nd.ones(1))
    assert load_export(half_renamed) == [2, 2]


@needs_unix
def test_a_name_of_the_greatest_length_can_be_saved(tmp_path):
    nd.save(path := tmp_path / ("模" * 85), nd.ones(1))
    assert nd.load(path)[0].asscalar() == 1


def test_writers_of_one_group_take_turns(tmp_path):
    def save(version):
        with mx.save_together():
            for name in "abc":
                nd.save(tmp_path / name, nd.array([version]))

    with ThreadPoolExecutor(4) as pool:
        for _ in range(15):
            list(pool.map(save, range(4)))
            assert sorted(os.listdir(tmp_path)) == ["a", "b", "c"]
            assert len({nd.load(tmp_path / name)[0].asscalar() for name in "abc"}) == 1


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace a file that is open")
@pytest.mark.parametrize("name", ["net-0000.params", "net-symbol.json"])
def test_a_file_that_is_open_elsewhere_is_named_and_nothing_changes(tmp_path, name):
    save_export(tmp_path, 1)
    before = contents(tmp_path)
    with open(tmp_path / name, "rb"), pytest.raises(PermissionError, match="has the file open") as caught:
        save_export(tmp_path, 2)
    assert Path(caught.value.filename).name == name
    assert contents(tmp_path) == before


def write_records(folder, count):
    writer = mx.recordio.MXIndexedRecordIO(folder / "a.idx", folder / "a.rec", "w")
    for key in range(count):
        writer.write_idx(key, b"record")
    return writer


@pytest.mark.parametrize(
    ("ending", "count"),
    [("os._exit(9)", 100), ("1 / 0", 100), ("raise KeyboardInterrupt", 100), ("", 3), ("sys.exit()", 3)],
)
def test_the_old_records_stand_unless_their_writer_ends_well(tmp_path, ending, count):
    write_records(tmp_path, 100).close()
    program = f"""
import os, sys, gluonlike as mx
writer = mx.recordio.MXIndexedRecordIO(sys.argv[1] + "/a.idx", sys.argv[1] + "/a.rec", "w")
for key in range(3):
    writer.write_idx(key, b"new")
{ending}
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True)
    assert len(mx.data.RecordFileDataset(tmp_path / "a.rec")) == count


def test_records_are_dropped_by_an_error_in_their_block_and_saved_when_the_writer_is_dropped(tmp_path):
    write_records(tmp_path, 5)
    with pytest.raises(KeyError), write_records(tmp_path, 2):
        raise KeyError
    assert sorted(os.listdir(tmp_path)) == ["a.idx", "a.rec"]
    assert len(mx.data.RecordFileDataset(tmp_path / "a.rec")) == 5


def test_reading_records_that_are_still_being_written_is_refused(tmp_path):
    with write_records(tmp_path, 2), pytest.raises(ValueError, match=r"Call close\(\) on its writer"):
        mx.data.RecordFileDataset(tmp_path / "a.rec")
