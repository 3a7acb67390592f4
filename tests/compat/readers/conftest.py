import pytest

import gluonlike as mx
from tests.compat.readers.portable import write_inputs
from tests.data.conftest import loopback_only, server  # noqa: F401


@pytest.fixture(autouse=True)
def among_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(mx)
    mx.random.seed(0)
