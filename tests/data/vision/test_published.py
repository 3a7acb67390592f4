"""The published datasets, on small files of their formats from a loopback server."""

import gzip
import hashlib
import io
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest

from gluonlike.data.vision import CIFAR10, CIFAR100, MNIST, FashionMNIST
from gluonlike.errors import DownloadError


@pytest.fixture
def publish(server, monkeypatch, tmp_path):
    """Make a dataset expect these contents for its files, and return them by name."""
    monkeypatch.setenv("MXNET_GLUON_REPO", f"{server.url}/")
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path / "cache"))

    def publish(kind, *contents):
        files = dict(zip([*kind.train_files, *kind.test_files], contents, strict=True))
        monkeypatch.setattr(kind, "origin", f"{server.url}/origin")
        for split in "train_files", "test_files":
            checksums = {name: hashlib.sha1(files[name]).hexdigest() for name in getattr(kind, split)}
            monkeypatch.setattr(kind, split, checksums)
        return files

    return publish


def digits(*labels):
    """Image and label files in which each image is black, but for its label in row 1 and column 2."""
    pixels = b"".join(bytes(30) + bytes([label]) + bytes(753) for label in labels)
    images = struct.pack(">4I", 2051, len(labels), 28, 28) + pixels
    return gzip.compress(images), gzip.compress(struct.pack(">2I", 2049, len(labels)) + bytes(labels))


def photo(*labels):
    """A record whose image is black, but for some green in row 1 and column 2."""
    return bytes(labels) + bytes(1024 + 34) + b"\x63" + bytes(2048 - 35)


def tar(files, folder=""):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(folder + name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return output.getvalue()


def labels_of(dataset):
    return [label for _, label in dataset]


@pytest.mark.parametrize(("kind", "folder"), [(MNIST, "mnist"), (FashionMNIST, "fashion-mnist")])
def test_digits_are_downloaded_once(kind, folder, publish, server, tmp_path):
    files = publish(kind, *digits(5, 7, 9), *digits(4))
    server.files = {f"gluon/dataset/{folder}/{name}": content for name, content in files.items()}
    image, label = kind()[1]
    assert (image.shape, image.dtype, type(label)) == ((28, 28, 1), np.uint8, np.int32)
    assert (image.asnumpy()[1, 2, 0], image.asnumpy().sum(), label) == (7, 7, 7)
    assert labels_of(kind()) == [5, 7, 9]
    assert list(kind(train=False, transform=lambda image, label: label + 1)) == [5]
    assert server.requests == list(server.files)
    assert {path.name for path in (tmp_path / "mxnet/datasets" / folder).iterdir()} == set(files)


def test_what_mxnet_downloaded_is_used(publish, server, tmp_path):
    (folder := tmp_path / "mxnet/datasets/mnist").mkdir(parents=True)
    for name, content in publish(MNIST, *digits(5, 7), *digits(4)).items():
        (folder / name).write_bytes(content)
    assert (labels_of(MNIST()), server.requests) == ([5, 7], [])


@pytest.fixture
def repacked(publish, monkeypatch, tmp_path):
    """A folder with Fashion-MNIST's files, compressed otherwise than the published ones."""
    files = publish(FashionMNIST, *digits(5, 7), *digits(4))
    contents = {name: gzip.decompress(packed) for name, packed in files.items()}
    checksums = {name: hashlib.sha1(content).hexdigest() for name, content in contents.items()}
    monkeypatch.setattr(FashionMNIST, "contents", checksums)
    for name, content in contents.items():
        (tmp_path / name).write_bytes(gzip.compress(content, compresslevel=0))
    return tmp_path


def test_repacked_files_are_used_as_they_are(repacked, server):
    assert (labels_of(FashionMNIST(repacked)), server.requests) == ([5, 7], [])


@pytest.mark.parametrize(
    "content", [digits(5, 8)[1], digits(5, 7)[1][:-9], b"?"], ids=["other", "cut", "junk"]
)
def test_repacking_does_not_excuse_other_content(repacked, content):
    (repacked / "train-labels-idx1-ubyte.gz").write_bytes(content)
    with pytest.raises(DownloadError, match="The file now there has another checksum"):
        FashionMNIST(repacked)


def test_debians_fashion_mnist_is_accepted():
    if not (root := Path("/usr/share/datasets/fashion-mnist")).is_dir():
        pytest.skip("needs Debian's package dataset-fashion-mnist")
    assert np.bincount(labels_of(FashionMNIST(root, train=False))).tolist() == [1000] * 10


def test_cifar_comes_from_its_origin_when_the_store_is_gone(publish, server, tmp_path):
    files = publish(CIFAR10, *map(photo, range(6)))
    server.files = {"origin/cifar-10-binary.tar.gz": tar(files, "cifar-10-batches-bin/")}
    train = CIFAR10(tmp_path / "root")
    assert (labels_of(train), labels_of(CIFAR10(tmp_path / "root", train=False))) == ([0, 1, 2, 3, 4], [5])
    image = train[3][0].asnumpy()
    assert (image.shape, image[1, 2].tolist(), image.sum()) == ((32, 32, 3), [0, 99, 0], 99)
    assert server.requests == ["gluon/dataset/cifar10/cifar-10-binary.tar.gz", *server.files]


def test_an_archive_in_the_root_needs_no_download(publish, server, tmp_path):
    files = publish(CIFAR100, photo(3, 77) + photo(4, 88), photo(1, 2))
    (tmp_path / "cifar-100-binary.tar.gz").write_bytes(tar(files))
    assert labels_of(CIFAR100(tmp_path)) == [3, 4]
    assert labels_of(CIFAR100(tmp_path, fine_label=True)) == [77, 88]
    assert server.requests == []


@pytest.mark.parametrize(
    ("archive", "fault"),
    [
        (b"<html>", "not an intact tar archive"),
        (tar({"train.bin": np.random.default_rng(0).bytes(50000)})[:30000], "not an intact tar archive"),
        (tar({"other": b""}), "does not hold train.bin"),
        (tar({"../train.bin": b"other"}), "wrong checksum"),
    ],
    ids=["page", "cut", "incomplete", "altered"],
)
def test_a_bad_archive_is_explained_and_leaves_nothing(publish, server, tmp_path, archive, fault):
    publish(CIFAR100, photo(3, 77), photo(1, 2))
    server.files = {"origin/cifar-100-binary.tar.gz": archive}
    with pytest.raises(DownloadError, match=fault):
        CIFAR100(tmp_path / "root")
    assert list(tmp_path.rglob("*")) == [tmp_path / "root"]
