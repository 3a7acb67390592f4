"""Batches from MNIST's IDX files."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import FileIter, part_of, warn_of_unknown
from gluonlike.core.types import Array, as_dtype
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.formats.idx import read_idx
from gluonlike.support.checks import check_count
from gluonlike.support.files import StrPath


class MNISTIter(FileIter):
    """Images divided by 256, of shape (1, height, width) or `flat`, and their labels.

    `shuffle` picks one order for all passes, from `seed`. A short last batch is dropped.
    """

    def __init__(
        self,
        *,
        image: StrPath = "./train-images-idx3-ubyte",
        label: StrPath = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        options.pop("input_shape", None)  # MXNet's examples all pass it, and `flat` says the same.
        warn_of_unknown(self, options)
        check_count("batch_size", batch_size)
        self._dtype = as_dtype(dtype or "float32")
        if self._dtype.kind != "f":
            raise ArgumentError(f"MNISTIter gives fractions, which dtype {self._dtype} cannot hold.")
        images, self._labels = read_idx(image), read_idx(label)
        if images.ndim != 3 or self._labels.shape != images.shape[:1]:
            raise FormatError(
                f"MNISTIter needs images and one label for each, but '{os.fspath(image)}' has shape "
                f"{images.shape} and '{os.fspath(label)}' has {self._labels.shape}."
            )
        samples = part_of(len(images), num_parts, part_index)
        if len(samples) < batch_size:
            raise ArgumentError(f"batch_size is {batch_size}, but there are only {len(samples)} images.")
        if shuffle:
            np.random.default_rng(seed).shuffle(samples)
        self._samples = samples[: len(samples) - len(samples) % batch_size]
        self._images = images.reshape(len(images), -1) if flat else images[:, None]
        data = DataDesc(data_name, self._images.shape[1:], self._dtype)
        super().__init__(batch_size, data, DataDesc(label_name, (), self._dtype), round_batch=False)

    def _order(self) -> Array:
        return self._samples

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        images, labels, dtype = self._images, self._labels, self._dtype
        return ((images[samples].astype(dtype) / 256, labels[samples].astype(dtype)) for samples in batches)
