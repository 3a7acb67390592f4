"""Batches of augmented images and their boxes from a RecordIO file."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonlike.compat.io import boxes
from gluonlike.compat.io.augmentation import Normalization
from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.box_augmentation import Cropping, Framing, Recoloring
from gluonlike.compat.io.files import FileIter, part_of, take_options, warn_of_unknown
from gluonlike.compat.io.image_records import Finishing, in_threads, mean_image_in
from gluonlike.compat.io.packed_images import PackedImages, image_shape
from gluonlike.core import rng
from gluonlike.core.types import Array, as_dtype
from gluonlike.data.workers import BatchFetcher
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.checks import check_choice, check_count
from gluonlike.support.files import StrPath

_PREFIX = 4
"""A row of labels starts with the image's channels, height and width, and the length of its label."""


class ImageDetRecordIter(FileIter):
    """RGB images of `data_shape`, and a row of labels for each.

    A row has the image's channels, height and width, the length of its label, that label with the boxes
    moved, and then `label_pad_value`. There is room for the longest label, or for `label_pad_width` numbers.
    The other options are the fields of `Framing`, `Recoloring`, `Cropping` and `Normalization`.
    """

    def __init__(
        self,
        *,
        data_shape: Any,
        batch_size: int,
        path_imgrec: StrPath = "./data/imgrec.rec",
        path_imglist: StrPath | None = "",
        label_width: int = -1,
        label_pad_width: int = 0,
        label_pad_value: float = -1,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_chunk_seed: int = 0,
        round_batch: bool = True,
        num_parts: int = 1,
        part_index: int = 0,
        preprocess_threads: int = 4,
        prefetch_buffer: int = 4,
        mean_img: StrPath | None = "",
        aug_seq: str = "det_aug_default",
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        check_choice("aug_seq", aug_seq, ["det_aug_default"])
        check_count("preprocess_threads", preprocess_threads)
        shape, dtype = image_shape(data_shape), as_dtype(dtype or "float32")
        if dtype.kind != "f":
            raise ArgumentError(f"dtype must be a float, but got {dtype}.")
        # Here a deviation of 0 means none.
        options = {name: value for name, value in options.items() if value or not name.startswith("std_")}
        framing, recoloring, cropping, normalization = (
            take_options(kind, options) for kind in (Framing, Recoloring, Cropping, Normalization)
        )
        warn_of_unknown(self, options)
        records = PackedImages(path_imgrec, None, path_imglist)
        width = _PREFIX + _label_room(records, label_width, label_pad_width)
        stored = _StoredScenes(records, shape, width, label_pad_value, framing, recoloring, cropping)
        mean_image = mean_image_in(mean_img, stored) if mean_img else None
        self._fetcher = BatchFetcher(stored, Finishing(normalization, mean_image, 0, dtype))
        self._samples = part_of(len(records), num_parts, part_index)
        self._shuffler = np.random.default_rng([seed, shuffle_chunk_seed]) if shuffle else None
        self._threads, self._prefetch = preprocess_threads, max(prefetch_buffer, preprocess_threads)
        super().__init__(
            batch_size, DataDesc(data_name, shape, dtype), DataDesc(label_name, (width,)), round_batch
        )

    def _order(self) -> Array:
        return self._samples if self._shuffler is None else self._shuffler.permutation(self._samples)

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        return in_threads(self._fetcher, batches, rng.next_key(), self._threads, self._prefetch)


def _label_room(records: PackedImages, label_width: int, label_pad_width: int) -> int:
    longest = 0
    for number in range(len(records)):
        label, source = records.read(number)[0], records.source(number)
        size = sum(part.size for part in boxes.split_label(label, source))
        if 0 < label_width != size:
            raise ShapeError(f"label_width is {label_width}, but {source} has {size} labels.")
        if 0 < label_pad_width < size:
            raise ShapeError(f"label_pad_width is {label_pad_width}, but {source} has {size} labels.")
        longest = max(longest, size)
    return max(longest, label_pad_width)


@dataclasses.dataclass
class _StoredScenes:
    """Pairs of an augmented image, as bytes of `shape`, and its row of labels."""

    records: PackedImages
    shape: tuple[int, ...]
    row_width: int
    pad_value: float
    framing: Framing
    recoloring: Recoloring
    cropping: Cropping

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, number: int) -> tuple[Array, Array]:
        image, label = self.records.decoded(number, self.shape[0])
        header, objects = boxes.split_label(label, self.records.source(number))
        image = self.recoloring(self.framing.scaled(image))
        image, objects = self.cropping(*self.framing.mirrored_and_padded(image, objects))
        fitted = self.framing.fitted(image, *self.shape[1:]).transpose(2, 0, 1)
        planes = np.zeros(self.shape, np.uint8)
        planes[:, : fitted.shape[1], : fitted.shape[2]] = fitted
        values = np.concatenate([fitted.shape, [header.size + objects.size], header, objects.ravel()])
        row = np.full(self.row_width, self.pad_value, np.float32)
        row[: values.size] = values
        return planes, row
