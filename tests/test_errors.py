"""`gluonlike.errors` is the one place to import an exception from."""

import re
from pathlib import Path

import pytest

import gluonlike
from gluonlike import errors, nd


def test_every_public_error_in_the_source_is_offered():
    sources = (path.read_text("utf-8") for path in Path(gluonlike.__file__).parent.rglob("*.py"))
    definition = re.compile(r"^class ([A-Z]\w*)\((?:\w+, )*[A-Z]\w*(?:Error|Exception)\b", re.MULTILINE)
    names = {name for source in sources for name in definition.findall(source)}
    names.discard("TransferError")  # Downloads turn it into a DownloadError.
    names.discard("Unavailable")  # A GPU's fast path turns it into a verdict.
    assert all(issubclass(getattr(errors, name), gluonlike.MXNetError) for name in names)
    assert "WorkerTimeout" in names


def test_the_offered_errors_are_those_that_are_raised(tmp_path, monkeypatch):
    with pytest.raises(errors.ShapeError):
        nd.ones(2) + nd.ones(3)
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path))
    with pytest.raises(errors.DownloadError):
        gluonlike.gluon.data.vision.MNIST(root=tmp_path)
