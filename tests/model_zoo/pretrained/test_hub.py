import hashlib

import numpy as np
import pytest
import safetensors.numpy

from gluonlike import nd
from gluonlike.errors import DownloadError
from gluonlike.model_zoo.model_store import get_model_file
from gluonlike.model_zoo.pretrained.checksums import TIMM_SHA256

KEYS = "bn.weight", "bn.bias", "bn.running_mean", "bn.running_var", "bn.num_batches_tracked", "fc.bias"
CONTENT = safetensors.numpy.save({key: np.full(1, index, np.float32) for index, key in enumerate(KEYS)})
SHA256 = hashlib.sha256(CONTENT).hexdigest()
CONVERTED = {"bn.gamma": 0, "bn.beta": 1, "bn.running_mean": 2, "bn.running_var": 3, "fc.bias": 5}
ADDRESS = "/timm/resnet18.a1_in1k/resolve/main/model.safetensors"


@pytest.fixture(autouse=True)
def published(server, monkeypatch):
    monkeypatch.setitem(TIMM_SHA256, "timm/resnet18.a1_in1k", SHA256)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    server.files[ADDRESS] = CONTENT


def load():
    return {key: array.asscalar() for key, array in nd.load(get_model_file("resnet18_v1b")).items()}


def put_in_hub_cache(tmp_path, content):
    repository = tmp_path / "hub" / "models--timm--resnet18.a1_in1k"
    for name, data in {"refs/main": b"0" * 40, f"snapshots/{'0' * 40}/model.safetensors": content}.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_bytes(data)


def test_weights_are_converted_and_then_need_no_network(server, cache):
    assert load() == CONVERTED
    server.files.clear()
    assert load() == CONVERTED
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize("is_pinned", [True, False])
@pytest.mark.parametrize("fault", ["cut", "busy", "busy at first"])
def test_a_download_is_retried(server, monkeypatch, fault, is_pinned):
    monkeypatch.setitem(TIMM_SHA256, "timm/resnet18.a1_in1k", SHA256 if is_pinned else None)
    server.faults += [fault] * 2
    assert (load(), server.faults) == (CONVERTED, [])


def test_a_file_that_is_not_there_is_not_waited_for(server, monkeypatch):
    monkeypatch.setattr("time.sleep", pytest.fail)
    server.files.clear()
    with pytest.raises(DownloadError, match="404"):
        load()


@pytest.mark.parametrize(("content", "downloads"), [(CONTENT, 0), (b"damaged", 1)], ids=["intact", "damaged"])
def test_hugging_faces_own_cache_is_used_if_it_is_intact(server, tmp_path, content, downloads):
    put_in_hub_cache(tmp_path, content)
    assert (load(), len(server.downloads)) == (CONVERTED, downloads)


@pytest.mark.parametrize("is_pinned", [True, False])
@pytest.mark.parametrize(
    ("reply", "faults"),
    [(CONTENT, ["cut"] * 99), (CONTENT[:-1] + b"!", []), (b"<html>Sign in</html>", [])],
    ids=["cut", "corrupt", "page"],
)
def test_a_bad_reply_leaves_nothing(server, tmp_path, monkeypatch, is_pinned, reply, faults):
    monkeypatch.setitem(TIMM_SHA256, "timm/resnet18.a1_in1k", SHA256 if is_pinned else None)
    server.files[ADDRESS], server.faults, server.etag = reply, list(faults), None if is_pinned else SHA256
    with pytest.raises(DownloadError, match=r"timm/resnet18\.a1_in1k from Hugging Face"):
        load()
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []
    server.files[ADDRESS], server.faults = CONTENT, []
    assert load() == CONVERTED


def test_offline_only_hugging_faces_own_cache_is_used(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    with pytest.raises(DownloadError, match=r"timm/resnet18\.a1_in1k: GLUONLIKE_OFFLINE is set"):
        load()
    put_in_hub_cache(tmp_path, CONTENT)
    assert (load(), server.downloads) == (CONVERTED, [])
