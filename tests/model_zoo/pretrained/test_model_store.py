import hashlib
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gluonlike.gluon.model_zoo import model_store, vision

import gluonlike as mx
from gluonlike.data.download import Mirror, RemoteFile
from gluonlike.errors import ArgumentError, DownloadError, FormatError
from gluonlike.model_zoo.pretrained import Preprocessing, converted_file
from gluonlike.model_zoo.pretrained.checksums import MXNET_SHA1

CONTENT = np.random.default_rng(0).bytes(5000)
SHA1 = hashlib.sha1(CONTENT).hexdigest()
NAME = f"tiny-{SHA1[:8]}.params"
ADDRESS = f"/gluon/models/tiny-{SHA1[:8]}.zip"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def files_below(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture
def tiny(server, monkeypatch):
    monkeypatch.setitem(model_store._model_sha1, "tiny", SHA1)
    server.files[ADDRESS] = zipped({NAME: CONTENT})


def test_a_file_is_downloaded_once_with_a_progress_bar(tiny, server, cache, capsys):
    assert model_store.get_model_file("tiny") == str(cache / NAME)
    assert f"tiny-{SHA1[:8]}.zip:" in capsys.readouterr().err
    server.files.clear()
    assert Path(model_store.get_model_file("tiny")).read_bytes() == CONTENT


def test_mxnets_folder_is_read_unless_another_root_is_named(tiny, server, tmp_path):
    (folder := tmp_path / "mxnet" / "models").mkdir(parents=True)
    (folder / NAME).write_bytes(CONTENT)
    assert (model_store.get_model_file("tiny"), server.downloads) == (str(folder / NAME), [])
    assert model_store.get_model_file("tiny", root=tmp_path / "own") == str(tmp_path / "own" / NAME)


def test_a_damaged_file_of_mxnets_is_passed_over_and_kept(tiny, tmp_path, cache):
    (folder := tmp_path / "mxnet" / "models").mkdir(parents=True)
    (folder / NAME).write_bytes(b"half")
    assert model_store.get_model_file("tiny") == str(cache / NAME)
    assert (folder / NAME).read_bytes() == b"half"


def test_failures_that_is_transient_are_retried(tiny, server):
    server.faults += ["busy", "cut"]
    assert Path(model_store.get_model_file("tiny")).read_bytes() == CONTENT
    assert len(server.downloads) == 3


@pytest.mark.parametrize(
    ("reply", "faults", "cause"),
    [
        (zipped({NAME: CONTENT}), ["cut"] * 3, "IncompleteRead"),
        (zipped({NAME: CONTENT}), ["busy"] * 3, "503"),
        (zipped({NAME: CONTENT})[:-40], [], "not an intact zip"),
        (zipped({NAME: CONTENT[::-1]}), [], "wrong checksum"),
        (b"<html>Sign in to the network</html>", [], "not an intact zip"),
    ],
    ids=["cut", "busy", "short", "corrupt", "page"],
)
def test_a_bad_reply_leaves_nothing_and_names_the_remedy(tiny, server, tmp_path, reply, faults, cause):
    server.files[ADDRESS], server.faults = reply, list(faults)
    with pytest.raises(DownloadError, match=f"(?s){cause}.*MXNET_GLUON_REPO"):
        model_store.get_model_file("tiny")
    assert (files_below(tmp_path), len(server.downloads)) == ([], len(faults) or 1)


def test_an_archive_writes_only_the_file_asked_for(tiny, server, tmp_path):
    server.files[ADDRESS] = zipped({"../above": b"x", str(tmp_path / "absolute"): b"x", NAME: CONTENT})
    model_store.get_model_file("tiny")
    assert files_below(tmp_path) == [f"cache/models/{NAME}"]


def test_processes_share_a_cache(tiny, tmp_path):
    code = f"""if True:
        import sys, requests
        from gluonlike.model_zoo.pretrained import converted_file, store_file
        import numpy as np
        print(flush=True)
        sys.stdin.readline()
        source = lambda scratch: store_file("tiny", "{SHA1}", sys.argv[1])
        print(converted_file("made", source, lambda path: dict(x=np.fromfile(path, "u1")), sys.argv[1]))
    """
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", code, tmp_path / "shared"]
    processes = [subprocess.Popen(command, text=True, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    (path,) = {process.communicate()[0].strip() for process in processes}
    assert mx.nd.load(path)["x"].asnumpy().tobytes() == CONTENT
    assert files_below(tmp_path / "shared") == [Path(path).name, NAME]


def test_a_published_file_is_converted_once_and_again_if_the_result_is_damaged(tiny, server):
    url = f"http://127.0.0.1:{server.server_port}{ADDRESS}"
    source, calls = RemoteFile("tiny.bin", f"sha1:{SHA1}", [Mirror(url, NAME)]), []

    def convert(path):
        calls.append(path.name)
        return {"x": np.fromfile(path, np.uint8)}

    path = converted_file("made", source, convert)
    assert (converted_file("made", source, convert), calls) == (path, ["tiny.bin"])
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    assert mx.nd.load(converted_file("made", source, convert))["x"].asnumpy().tobytes() == CONTENT
    assert (len(calls), len(server.downloads)) == (2, 1)


def test_purge_deletes_only_downloads_and_only_where_it_is_told(tiny, tmp_path, cache):
    mxnet_folder = tmp_path / "mxnet" / "models"
    model_store.get_model_file("tiny")
    model_store.get_model_file("tiny", mxnet_folder)
    for name in "mine-0001.params", "mine-20240101.params":
        (cache / name).write_bytes(b"a week of training")
    model_store.purge()
    assert files_below(cache) == ["mine-0001.params", "mine-20240101.params"]
    assert files_below(mxnet_folder) == [NAME]
    model_store.purge(root=mxnet_folder)
    assert files_below(mxnet_folder) == []


def test_every_model_asks_for_its_own_weights():
    for name in vision.get_model_list():
        own = f"gluon/models/{name}-"
        if found := re.fullmatch(r"(resnet\d+)_v1([bcds])", name):
            own = f"timm/{found[1]}.a1_in1k" if found[2] == "b" else f"timm/{found[1]}{found[2]}.gluon_in1k"
        with pytest.raises(DownloadError, match=re.escape(own)):
            mx.model_zoo.get_model(name, pretrained=True)


def test_a_tag_chooses_gluoncvs_file_and_never_other_weights():
    with pytest.raises(DownloadError, match=r"gluon/models/resnet18_v1b-2d9d980c\.zip"):
        vision.resnet18_v1b(pretrained="2d9d980c")
    with pytest.raises(ArgumentError, match=r"True or 'hub' or .* or '2d9d980c', but got '117a384e'"):
        vision.resnet18_v1b(pretrained="117a384e")


def test_a_width_without_weights_is_refused():
    with pytest.raises(ArgumentError, match=r"no pretrained weights for 'mobilenet0\.3'.*mobilenet0\.25"):
        vision.get_mobilenet(0.3, pretrained=True)


def test_a_model_gets_the_stores_weights_on_its_device_and_knows_its_classes(server, tmp_path, monkeypatch):
    original = vision.squeezenet1_1()
    original.initialize()
    original.infer_shape(mx.nd.zeros((1, 3, 224, 224)))
    original.save_parameters(tmp_path / "original")
    content = (tmp_path / "original").read_bytes()
    monkeypatch.setitem(MXNET_SHA1, "squeezenet1.1", sha1 := hashlib.sha1(content).hexdigest())
    stem = f"squeezenet1.1-{sha1[:8]}"
    server.files[f"/gluon/models/{stem}.zip"] = zipped({f"{stem}.params": content})

    net = vision.get_model("squeezenet1.1", pretrained=True, ctx=mx.cpu(1), root=tmp_path / "own")
    assert files_below(tmp_path / "own") == [f"{stem}.params"]
    for ours, theirs in zip(net.collect_params().values(), original.collect_params().values(), strict=True):
        np.testing.assert_array_equal(ours.data(mx.cpu(1)).asnumpy(), theirs.data().asnumpy())
    assert (len(net.classes), net.classes[285], net.classes[967]) == (1000, "Egyptian cat", "espresso")
    assert net.preprocess == Preprocessing(224, short_side=256)
    with pytest.raises(FormatError, match="do not fit a model with these options"):
        vision.squeezenet1_1(pretrained=True, classes=10)
