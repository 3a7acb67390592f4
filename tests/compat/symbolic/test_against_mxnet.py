import re

import numpy as np
import pytest

import gluonlike as mx
from tests.compat.symbolic import portable


@pytest.mark.parametrize("program", portable.PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_gives_mxnets_results(program, recorded):
    results, expected = program(mx), recorded(program.__name__)
    assert results.keys() == expected.keys()
    for key, value in expected.items():
        if value.dtype.kind == "U":
            assert results[key].tolist() == value.tolist()
        else:
            np.testing.assert_allclose(results[key], value, atol=1e-4, err_msg=key)


@pytest.mark.parametrize("name", portable.CELLS)
def test_mxnets_export_of_a_cell_takes_any_batch_size(name, recorded, tmp_path):
    for suffix in "symbol.json", "0000.params":
        recorded("files")[f"{name}-{suffix}"].tofile(tmp_path / f"{name}-{suffix}")
    expected = recorded("cells")[name]
    np.testing.assert_allclose(portable.imported_outputs(mx, name, tmp_path / name), expected, atol=1e-5)

    symbol, arguments, states = mx.model.load_checkpoint(tmp_path / name, 0)
    outputs = symbol.eval(data=portable.sequences(mx, name, 3), **arguments)
    np.testing.assert_allclose(
        np.concatenate([each.asnumpy().ravel() for each in outputs]), expected, atol=1e-5
    )
    mx.model.save_checkpoint(rewritten := tmp_path / f"rewritten-{name}", 0, symbol, arguments, states)
    np.testing.assert_allclose(portable.imported_outputs(mx, name, rewritten), expected, atol=1e-5)


@pytest.mark.parametrize("name", portable.CELLS)
def test_an_exported_cell_has_mxnets_outputs_and_names(name, recorded, tmp_path):
    graph, _ = portable.unrolled(mx, name).export(prefix := tmp_path / f"exported-{name}")
    np.testing.assert_allclose(
        portable.imported_outputs(mx, name, prefix), recorded("cells")[name], atol=1e-5
    )
    theirs = mx.sym.load_json(recorded("files")[f"{name}-symbol.json"].tobytes())
    ours = mx.sym.load(graph)
    assert sorted(ours.list_arguments()) == sorted(theirs.list_arguments())
    named = {name for name in theirs.get_internals().list_outputs() if re.search(r"_t\d_|_state_|_bi_", name)}
    # MXNet's GRUCell spends a node on the 1 of `1 - z`.
    assert {name for name in named if "ones_like" not in name} <= set(ours.get_internals().list_outputs())
