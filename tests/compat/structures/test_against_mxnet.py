import json

import pytest

import gluonlike as mx
from tests.compat.structures import portable

RECORDED = json.loads(portable.RECORDING.read_text())


@pytest.mark.filterwarnings("ignore:Cannot infer")
@pytest.mark.parametrize("call", portable.CALLS, ids=lambda call: call[:60])
def test_a_result_has_mxnets_structure(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert portable.result_of(mx, call) == RECORDED[call]
