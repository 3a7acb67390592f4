"""Compiled kernels on disk."""

import shutil
from pathlib import Path

import pytest

import gluonlike
from gluonlike.kernels.cpu.llvm import cache, toolchain
from gluonlike.kernels.cpu.llvm.target import NEON
from tests.kernels.support import NEON_GEOMETRY, run_python

COUNT_COMPILATIONS = """
    from gluonlike import nd
    from gluonlike.kernels.cpu.llvm import toolchain
    compile_object, compiled = toolchain.compile_object, []
    toolchain.compile_object = lambda *arguments: compiled.append(1) or compile_object(*arguments)
    assert (nd.ones(40_000) * 3).asnumpy().sum() == 120_000
    print(len(compiled))
"""


def compilations(folder):
    return int(run_python(COUNT_COMPILATIONS, GLUONLIKE_CACHE=folder))


def test_only_what_is_missing_or_damaged_is_compiled_again(tmp_path):
    first = compilations(tmp_path)
    files = sorted(set((tmp_path / "kernels").iterdir()) - set(tmp_path.rglob("manifest_*")))
    assert first == len(files) > 2
    assert compilations(tmp_path) == 0
    intact = [file.read_bytes() for file in files]
    files[0].write_bytes(intact[0][:100])
    files[1].write_bytes(intact[1][:-9] + bytes([intact[1][-9] ^ 1]) + intact[1][-8:])
    assert compilations(tmp_path) == 2
    assert [file.read_bytes() for file in files] == intact


def test_a_warm_start_generates_no_code_until_the_generators_change(tmp_path):
    package = shutil.copytree(Path(gluonlike.__file__).parent, tmp_path / "copy" / "gluonlike")
    code = f"""
        import sys
        sys.path.insert(0, {str(package.parent)!r})
        from gluonlike import nd
        from gluonlike.kernels.cpu.llvm import function
        result = (nd.ones(40_000) * 3).asnumpy()[0]
        print(result, any("_generated" in vars(variant) for variant in function.LOADED))
    """
    assert [run_python(code, GLUONLIKE_CACHE=tmp_path) for _ in range(2)] == ["3.0 True", "3.0 False"]
    loops = package / "kernels/cpu/loops.py"
    loops.write_text(loops.read_text().replace('"multiply": operator.mul', '"multiply": operator.add'))
    assert run_python(code, GLUONLIKE_CACHE=tmp_path) == "4.0 True"


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()  # Unlike permissions, this stops an administrator too.
    assert compilations(tmp_path / "file" / "cache") > 0


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path))
    cache.store("first", b"code")
    return tmp_path / "kernels"


def test_a_read_only_cache_is_still_read(folder):
    folder.chmod(0o500)
    cache.store("second", b"more")
    assert cache.load("first") == b"code"


def test_an_entry_under_another_name_an_empty_one_and_a_folder_are_misses(folder):
    (folder / "first").rename(folder / "renamed")
    (folder / "empty").touch()
    (folder / "folder").mkdir()
    cache.store("folder", b"code")
    assert [cache.load(key) for key in ("first", "renamed", "empty", "folder")] == [None] * 4


def test_the_key_covers_the_code_and_the_target():
    recipes = [("a", NEON), ("b", NEON), ("a", NEON_GEOMETRY), ("a", NEON._replace(features="+sve"))]
    assert len({toolchain.symbol_for("name", *recipe) for recipe in recipes}) == len(recipes)
