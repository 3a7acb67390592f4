"""The oldest symbolic APIs against what MXNet gave."""

import numpy as np
import pytest

import gluonlike as mx
from tests.compat.symbolic import old_scripts


def assert_same(results, expected):
    assert results.keys() == expected.keys()
    for key, value in expected.items():
        if value.dtype.kind == "U":
            assert results[key].tolist() == value.tolist(), key
        else:
            np.testing.assert_allclose(results[key], value, atol=1e-4, err_msg=key)


@pytest.mark.parametrize("name", old_scripts.CELLS)
def test_a_symbolic_cell_has_mxnets_outputs_names_and_weights(name, recorded):
    assert_same(old_scripts.unrolled(mx, name), recorded(f"symbolic_{name}"))


@pytest.mark.parametrize("program", old_scripts.PROGRAMS, ids=lambda program: program.__name__)
def test_an_old_script_gives_mxnets_results(program, recorded):
    assert_same(program(mx), recorded(program.__name__))


@pytest.mark.parametrize("kind", ["stacked", "fused"])
def test_a_bucketed_lstm_follows_mxnets_losses_on_penn_treebank(kind, real_data, recorded):
    losses = old_scripts.penn_treebank(mx, real_data, kind == "fused")
    np.testing.assert_allclose(losses, recorded("ptb")[kind], rtol=1e-5)


def test_a_bucketing_checkpoint_has_mxnets_files_and_loads_from_them(recorded, tmp_path):
    for name, contents in recorded("bucket_files").items():
        contents.tofile(tmp_path / name)
    old_scripts.clipped_buckets(mx, tmp_path / "ours")
    ours = {path.name.replace("ours", "bucketed") for path in tmp_path.glob("ours*")}
    assert ours == recorded("bucket_files").keys()
    for prefix in "bucketed", "ours":
        assert_same(old_scripts.loaded_buckets(mx, tmp_path / prefix), recorded("clipped_buckets"))
