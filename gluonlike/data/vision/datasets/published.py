"""MNIST, Fashion-MNIST and CIFAR, which are downloaded on first use and held in memory."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np

from gluonlike import nd
from gluonlike.base import data_dir
from gluonlike.core.context import cpu
from gluonlike.core.numpy_mode import nd_code, users_code
from gluonlike.core.types import Array
from gluonlike.data.dataset import Dataset
from gluonlike.data.download import Mirror, RemoteFile, fetch, mxnet_store_url
from gluonlike.formats.idx import read_idx
from gluonlike.support.files import StrPath

Transform: TypeAlias = Callable[[Any, Any], Any]
"""From an image and its label to the sample."""


class _MXNetFolder:
    """Where MXNet keeps a data set. As a path, it follows the `MXNET_HOME` of the moment."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __fspath__(self) -> str:
        return str(Path(data_dir(), "datasets", self._name))

    def __repr__(self) -> str:
        return repr(f"~/.mxnet/datasets/{self._name}")


_MNIST, _FASHION_MNIST, _CIFAR10, _CIFAR100 = map(
    _MXNetFolder, ["mnist", "fashion-mnist", "cifar10", "cifar100"]
)


class _PublishedImages(Dataset):
    folder_name: ClassVar[str]
    origin: ClassVar[str]
    """A second source of the files, after MXNet's store."""
    archive: ClassVar[str | None] = None
    train_files: ClassVar[dict[str, str]]
    test_files: ClassVar[dict[str, str]]
    """The SHA-1 of each file, by name."""
    contents: ClassVar[dict[str, str]] = {}
    """The SHA-1 of what a `.gz` file holds, which is the same however it was compressed."""

    def __init__(self, root: StrPath | None, train: bool, transform: Transform | None) -> None:
        files = self._remote(self.train_files if train else self.test_files)
        folder = Path(_MXNetFolder(self.folder_name) if root is None else root).expanduser()
        images, labels = self._read([self._obtain(file, folder) for file in files])
        self._data = nd.array(images, cpu(), np.uint8)
        self._label = labels.astype(np.int32)
        self._transform = transform

    @nd_code
    def __getitem__(self, idx: int) -> Any:
        sample = self._data[idx], self._label[idx]
        return sample if self._transform is None else users_code(self._transform)(*sample)

    def __len__(self) -> int:
        return len(self._label)

    def _read(self, paths: Sequence[Path]) -> tuple[Array, Array]:
        """The images and the labels in files whose checksums are right."""
        raise NotImplementedError

    def _obtain(self, file: RemoteFile, folder: Path) -> Path:
        if self._is_intact(file, folder):
            return folder / file.name
        return fetch(file, folder, companions=self._remote(self.train_files | self.test_files))

    def _is_intact(self, file: RemoteFile, folder: Path) -> bool:
        return file.is_in(folder) or (
            file.name in self.contents and _unpacked_sha1(folder / file.name) == self.contents[file.name]
        )

    def _remote(self, checksums: dict[str, str]) -> list[RemoteFile]:
        hosts = mxnet_store_url(f"gluon/dataset/{self.folder_name}"), self.origin

        def mirror(host: str, name: str) -> Mirror:
            return Mirror(f"{host}/{self.archive}", name) if self.archive else Mirror(f"{host}/{name}")

        return [
            RemoteFile(name, f"sha1:{checksum}", [mirror(host, name) for host in hosts])
            for name, checksum in checksums.items()
        ]


class MNIST(_PublishedImages):
    """Handwritten digits: 60,000 to `train` on and 10,000 to test, as uint8 (28, 28, 1) and an int32 label.

    The files are kept in `root`. The default is MXNet's folder, under `MXNET_HOME` or else `~/.mxnet`.
    `transform(image, label)` makes each sample.
    """

    folder_name = "mnist"
    origin = "https://ossci-datasets.s3.amazonaws.com/mnist"
    train_files: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "train-labels-idx1-ubyte.gz": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
    }
    test_files: ClassVar[dict[str, str]] = {
        "t10k-images-idx3-ubyte.gz": "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "t10k-labels-idx1-ubyte.gz": "763e7fa3757d93b0cdec073cef058b2004252c17",
    }

    def __init__(
        self, root: StrPath | None = _MNIST, train: bool = True, transform: Transform | None = None
    ) -> None:
        super().__init__(root, train, transform)

    def _read(self, paths: Sequence[Path]) -> tuple[Array, Array]:
        images, labels = map(read_idx, paths)
        return images[..., None], labels


class FashionMNIST(MNIST):
    """Ten kinds of clothes, in the numbers and shapes of `MNIST`.

    `root` may hold repacked files, as Debian's `/usr/share/datasets/fashion-mnist` does.
    """

    folder_name = "fashion-mnist"
    origin = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"
    train_files: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
        "train-labels-idx1-ubyte.gz": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
    }
    test_files: ClassVar[dict[str, str]] = {
        "t10k-images-idx3-ubyte.gz": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
        "t10k-labels-idx1-ubyte.gz": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    }
    contents: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "b9bd999c0106c9b8b4b0cefce58c9a6060f27095",
        "train-labels-idx1-ubyte.gz": "4bccf37222e01638381eaa326bf730337a597267",
        "t10k-images-idx3-ubyte.gz": "880056926db704f9f713097915f99da346f5b1d1",
        "t10k-labels-idx1-ubyte.gz": "958122e8b4b97fd4e71eca2d08ef754ed77c3ad9",
    }

    def __init__(
        self, root: StrPath | None = _FASHION_MNIST, train: bool = True, transform: Transform | None = None
    ) -> None:
        super().__init__(root, train, transform)


class CIFAR10(_PublishedImages):
    """Photos in ten classes: 50,000 to `train` on and 10,000 to test, each uint8 (32, 32, 3).

    The labels, `root` and `transform` are as for `MNIST`.
    """

    folder_name = "cifar10"
    origin = "https://www.cs.toronto.edu/~kriz"
    archive = "cifar-10-binary.tar.gz"
    train_files: ClassVar[dict[str, str]] = {
        "data_batch_1.bin": "aadd24acce27caa71bf4b10992e9e7b2d74c2540",
        "data_batch_2.bin": "c0ba65cce70568cd57b4e03e9ac8d2a5367c1795",
        "data_batch_3.bin": "1dd00a74ab1d17a6e7d73e185b69dbf31242f295",
        "data_batch_4.bin": "aab85764eb3584312d3c7f65fd2fd016e36a258e",
        "data_batch_5.bin": "26e2849e66a845b7f1e4614ae70f4889ae604628",
    }
    test_files: ClassVar[dict[str, str]] = {"test_batch.bin": "67eb016db431130d61cd03c7ad570b013799c88c"}

    def __init__(
        self, root: StrPath | None = _CIFAR10, train: bool = True, transform: Transform | None = None
    ) -> None:
        super().__init__(root, train, transform)

    def _read(self, paths: Sequence[Path]) -> tuple[Array, Array]:
        images, labels = _read_cifar(paths, labels=1)
        return images, labels[:, 0]


class CIFAR100(CIFAR10):
    """Like `CIFAR10`, in 20 classes, or with `fine_label` in 100."""

    folder_name = "cifar100"
    archive = "cifar-100-binary.tar.gz"
    train_files: ClassVar[dict[str, str]] = {"train.bin": "e207cd2e05b73b1393c74c7f5e7bea451d63e08e"}
    test_files: ClassVar[dict[str, str]] = {"test.bin": "8fb6623e830365ff53cf14adec797474f5478006"}

    def __init__(
        self,
        root: StrPath | None = _CIFAR100,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform | None = None,
    ) -> None:
        self._fine_label = fine_label
        super().__init__(root, train, transform)

    def _read(self, paths: Sequence[Path]) -> tuple[Array, Array]:
        images, labels = _read_cifar(paths, labels=2)
        return images, labels[:, 1 if self._fine_label else 0]


def _unpacked_sha1(path: Path) -> str | None:
    try:
        with gzip.open(path) as content:
            return hashlib.file_digest(content, lambda: hashlib.sha1(usedforsecurity=False)).hexdigest()
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        return None


def _read_cifar(paths: Sequence[Path], labels: int) -> tuple[Array, Array]:
    record = np.dtype([("labels", np.uint8, (labels,)), ("planes", np.uint8, (3, 32, 32))])
    records = np.concatenate([np.fromfile(path, record) for path in paths])
    return records["planes"].transpose(0, 2, 3, 1), records["labels"]
