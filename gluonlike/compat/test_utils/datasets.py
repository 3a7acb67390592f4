"""The data that MXNet's examples fetch through `test_utils`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike.compat.io import NDArrayIter
from gluonlike.core.types import Array, Shape
from gluonlike.data import vision
from gluonlike.formats import recordio
from gluonlike.nn.parameter import to_numpy
from gluonlike.support.files import StrPath
from gluonlike.training import utils


def download(
    url: str,
    fname: str | None = None,
    dirname: StrPath | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Fetch `url` to `dirname/fname` unless that exists, and return the path. `fname` is optional."""
    path = os.path.join(dirname or "", fname or url.split("/")[-1])
    utils.download(url, path, overwrite=overwrite, retries=retries)
    return path


def get_mnist() -> dict[str, Array]:
    """`train_data`, `train_label`, `test_data` and `test_label`. Images are (1, 28, 28), in [0, 1]."""
    arrays = {}
    for split in "train", "test":
        images, labels = _arrays_of(vision.MNIST(train=split == "train"))
        arrays[f"{split}_data"] = images.reshape(-1, 1, 28, 28).astype(np.float32) / 255
        arrays[f"{split}_label"] = labels.astype(np.int8)
    return arrays


def get_mnist_iterator(
    batch_size: int, input_shape: Shape, num_parts: int = 1, part_index: int = 0
) -> tuple[NDArrayIter, NDArrayIter]:
    """Whole batches from one of `num_parts` shares of the training set, shuffled, and of the test set."""
    arrays = get_mnist()

    def iterator(split: str) -> NDArrayIter:
        images, labels = (
            np.array_split(arrays[f"{split}_{kind}"], num_parts)[part_index] for kind in ("data", "label")
        )
        images, labels = images.reshape(-1, *input_shape), labels.astype(np.float32)
        return NDArrayIter(images, labels, batch_size, shuffle=split == "train", last_batch_handle="discard")

    return iterator("train"), iterator("test")


def get_cifar10() -> None:
    """Write CIFAR-10 as `data/cifar/train.rec` and `data/cifar/test.rec`, unless they exist."""
    for split in "train", "test":
        path = Path("data", "cifar", f"{split}.rec")
        if not path.exists():
            _write_records(path, *_arrays_of(vision.CIFAR10(train=split == "train")))


def _arrays_of(dataset: Any) -> tuple[Array, Array]:
    images, labels = dataset[:]
    return to_numpy(images), to_numpy(labels)


def _write_records(path: Path, images: Array, labels: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    writer = recordio.MXRecordIO(str(partial), "w")
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        header = recordio.IRHeader(0, float(label), index, 0)
        writer.write(recordio.pack_img(header, image[..., ::-1], quality=3, img_fmt=".png"))  # It takes BGR.
    writer.close()
    partial.replace(path)
