"""Batches of decoded and augmented images from a RecordIO file."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonlike.compat.io.augmentation import Colors, Geometry, Normalization
from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import FileIter, part_of, take_options, warn_of_unknown
from gluonlike.compat.io.packed_images import PackedImages, image_shape
from gluonlike.core import rng
from gluonlike.core.types import Array, DType, as_dtype
from gluonlike.data.workers import BatchFetcher, Prefetcher, ThreadWorker
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.formats.params import read_params, write_params
from gluonlike.support.checks import check_choice, check_count
from gluonlike.support.files import StrPath


class ImageRecordIter(FileIter):
    """RGB images of `data_shape`, which is (channels, height, width), and their float32 labels.

    `path_imgidx` selects and orders the records, and a list file `path_imglist` replaces their labels.
    `seed` fixes the shuffling, and `seed_aug` or else `random.seed` the augmentation. The file `mean_img`
    holds an image to subtract, and is computed if it does not exist. The other options are the fields of
    `Geometry`, `Colors` and `Normalization`, which are applied in that order, before mirroring.
    """

    def __init__(
        self,
        *,
        path_imgrec: StrPath,
        data_shape: Any,
        batch_size: int,
        path_imgidx: StrPath | None = "",
        path_imglist: StrPath | None = "",
        label_width: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_chunk_seed: int = 0,
        seed_aug: int | None = None,
        round_batch: bool = True,
        num_parts: int = 1,
        part_index: int = 0,
        preprocess_threads: int = 4,
        prefetch_buffer: int = 4,
        mirror: bool = False,
        rand_mirror: bool = False,
        mean_img: StrPath | None = "",
        aug_seq: str = "aug_default",
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **options: Any,
    ) -> None:
        check_choice("aug_seq", aug_seq, ["aug_default"])
        check_count("label_width", label_width)
        check_count("preprocess_threads", preprocess_threads)
        shape, dtype = image_shape(data_shape), as_dtype(dtype or "float32")
        geometry, colors, normalization = (
            take_options(kind, options) for kind in (Geometry, Colors, Normalization)
        )
        warn_of_unknown(self, options)
        if dtype.kind != "f" and (dtype != np.uint8 or mean_img or normalization != Normalization()):
            raise ArgumentError(
                f"dtype must be a float, or uint8 with no mean, std or scale, but got {dtype}."
            )
        records = PackedImages(path_imgrec, path_imgidx, path_imglist, label_width)
        stored = _StoredImages(records, label_width, shape, geometry, colors)
        mean_image = mean_image_in(mean_img, stored) if mean_img else None
        chance = 1 if mirror else 0.5 if rand_mirror else 0
        self._fetcher = BatchFetcher(stored, Finishing(normalization, mean_image, chance, dtype))
        self._samples = part_of(len(records), num_parts, part_index)
        self._shuffler = np.random.default_rng([seed, shuffle_chunk_seed]) if shuffle else None
        self._pass_keys = None if seed_aug is None else np.random.default_rng(seed_aug)
        self._threads, self._prefetch = preprocess_threads, max(prefetch_buffer, preprocess_threads)
        label = DataDesc(label_name, (label_width,) if label_width > 1 else ())
        super().__init__(batch_size, DataDesc(data_name, shape, dtype), label, round_batch)

    def _order(self) -> Array:
        return self._samples if self._shuffler is None else self._shuffler.permutation(self._samples)

    def _load(self, batches: Array) -> Iterator[tuple[Array, Array]]:
        key = rng.next_key() if self._pass_keys is None else int(self._pass_keys.integers(1 << 63))
        return in_threads(self._fetcher, batches, key, self._threads, self._prefetch)


class ImageRecordUInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with `dtype="uint8"`."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("dtype", "uint8")
        super().__init__(**options)


def in_threads(fetcher: BatchFetcher, batches: Array, key: int, threads: int, prefetch: int) -> Iterator[Any]:
    # Not a method: the threads end when the iterator is dropped, which a cycle would put off.
    with rng.own_stream(key):
        prefetcher = Prefetcher(
            fetcher, map(np.ndarray.tolist, batches), ThreadWorker, threads, prefetch, None
        )
    yield from prefetcher


@dataclasses.dataclass
class _StoredImages:
    """Pairs of an augmented image, as bytes of `shape`, and its label."""

    records: PackedImages
    label_width: int
    shape: tuple[int, ...]
    geometry: Geometry
    colors: Colors

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, number: int) -> tuple[Array, Array]:
        channels, height, width = self.shape
        image, label = self.records.decoded(number, channels)
        if label.size != self.label_width:
            source = self.records.source(number)
            raise ShapeError(f"label_width is {self.label_width}, but {source} has {label.size} labels.")
        return self.colors(self.geometry(image, (width, height))).transpose(2, 0, 1), label.squeeze()


@dataclasses.dataclass
class Finishing:
    """Normalizes, mirrors and stacks images."""

    normalization: Normalization
    mean_image: Array | None
    mirror_chance: float
    dtype: DType

    def __call__(self, samples: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        batch = np.empty((len(samples), *samples[0][0].shape), self.dtype)
        mirrored = rng.numpy_generator().random(len(samples)) < self.mirror_chance
        for slot, (planes, _), is_mirrored in zip(batch, samples, mirrored, strict=True):
            values = self.normalization(planes, self.mean_image) if self.dtype.kind == "f" else planes
            slot[...] = values[..., ::-1] if is_mirrored else values
        return batch, np.stack([label for _, label in samples])


def mean_image_in(path: StrPath, stored: Any) -> Array:
    """The image in the file `path`. If there is none, the mean of the `stored` images is saved there."""
    if not os.path.exists(path):
        total = sum((stored[number][0] for number in range(len(stored))), np.zeros(stored.shape))
        write_params(path, {"mean_img": (total / len(stored)).astype(np.float32)})
    content = read_params(path)
    arrays = list(content.values()) if isinstance(content, dict) else content
    if (shapes := [array.shape for array in arrays]) != [stored.shape]:
        raise ShapeError(
            f"'{os.fspath(path)}' should hold one image of shape {stored.shape}, but has {shapes}."
        )
    return arrays[0].astype(np.float32)
