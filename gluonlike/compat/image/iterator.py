"""`ImageIter`: images that are read and augmented one by one, in steps that a subclass can replace."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from gluonlike import image as images
from gluonlike import nd
from gluonlike.compat.io.base import DataBatch, DataDesc, WholeBatchIter
from gluonlike.compat.io.files import part_of, sample_shape
from gluonlike.compat.io.image_lists import find_listed_file, read_image_list
from gluonlike.compat.io.packed_images import PackedImages
from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from gluonlike.image.reading import decode
from gluonlike.support.checks import check_choice, check_count
from gluonlike.support.files import StrPath


class ImageIter(WholeBatchIter):
    """float32 RGB images of `data_shape`, which is (3, height, width), and their float32 labels.

    They come from the records of `path_imgrec`, or from files under `path_root` that are named by the list
    file `path_imglist` or by `imglist`, which has `[label, name]` for each. Beside records, a list file
    replaces their labels. Listed labels are first cast to `dtype`. Each of `num_parts` parts has the same
    number of images. Without `aug_list`, the other options are those of `CreateAugmenter`.
    """

    _create_augmenters: Callable[..., list[Any]] = staticmethod(images.CreateAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: Any,
        label_width: int = 1,
        path_imgrec: StrPath | None = None,
        path_imglist: StrPath | None = None,
        path_root: StrPath | None = None,
        path_imgidx: StrPath | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Any] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        check_count("batch_size", batch_size)
        check_count("label_width", label_width)
        check_choice("last_batch_handle", last_batch_handle, ["pad", "discard", "roll_over"])
        check_choice("dtype", np.dtype(dtype).name, ["float32", "float64", "int32", "int64"])
        super().__init__(batch_size)
        self.data_shape, self.label_width = sample_shape("data_shape", data_shape), label_width
        self.check_data_shape(self.data_shape)
        self.provide_data = [DataDesc(data_name, (batch_size, *self.data_shape))]
        self.provide_label = [DataDesc(label_name, (batch_size, label_width)[: 1 + (label_width > 1)])]
        self.path_root, self.shuffle, self.last_batch_handle = path_root, shuffle, last_batch_handle
        self.auglist = self._augmenters(aug_list, kwargs)

        self._dtype, self._source = dtype, "an image"
        self.imgrec: Any = None
        self.imglist: Any = None
        if path_imgrec and imglist is None:
            keys = self._open_records(path_imgrec, path_imgidx, path_imglist)
        elif not path_imgrec and not path_imgidx and bool(path_imglist) != (imglist is not None):
            keys = self._read_list(path_imglist) if path_imglist else self._take_list(imglist or [])
        else:
            raise ArgumentError(
                f"{type(self).__name__} needs one source: path_imgrec (with path_imgidx and path_imglist if "
                "there are any), path_imglist, or imglist."
            )
        check_count("num_parts", num_parts)
        # Parts of one size keep ranks in step.
        self.seq = [keys[i] for i in part_of(len(keys) - len(keys) % num_parts, num_parts, part_index)]
        if not self.seq:
            raise ArgumentError(f"There are {len(keys)} images, too few for num_parts={num_parts}.")
        self.num_image, self.cur = len(self.seq), 0
        self._held: list[tuple[Array, Array]] = []
        self.reset()

    def reset(self) -> None:
        """Begin a new pass. With `roll_over`, it starts with what was left of the last."""
        if self.shuffle:
            self.seq[:] = [self.seq[i] for i in rng.numpy_generator().permutation(len(self.seq))]
        self.cur, self._is_exhausted = 0, False

    def hard_reset(self) -> None:
        """Begin a new pass, and forget what was left of the last."""
        self._held = []
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image. After the last, this raises StopIteration."""
        if self.cur >= len(self.seq):
            raise StopIteration
        key = self.seq[self.cur]
        self.cur += 1
        if self.imgrec is not None:
            number = self._numbers[key]
            self._source = self._records.source(number)
            label, content = self._records.read(number, key if self._is_indexed else None)
            return nd.array(
                label.astype(self._dtype), dtype=self._dtype
            ) if self._relabels else label, content
        label, name = self.imglist[key]
        self._source = f"'{name}' ({self._places.get(key, 'imglist')})"
        return label, self.read_image(name)

    def read_image(self, fname: StrPath) -> bytes:
        """The content of a file under `path_root`."""
        path = find_listed_file(self.path_root or "", os.fspath(fname))
        try:
            return path.read_bytes()
        except OSError as error:
            raise type(error)(
                error.errno, f"Cannot read {self._source}: {error.strerror}", str(path)
            ) from None

    def imdecode(self, s: bytes) -> Any:
        """The RGB image (height, width, 3) that `s` encodes."""
        return decode(bytes(s), self._source)

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ShapeError(f"data_shape must be (3, height, width), but got {data_shape}.")

    def check_valid_image(self, data: Any) -> None:
        """A subclass raises RuntimeError here to skip an image."""

    def augmentation_transform(self, data: Any) -> Any:
        """The image after each augmenter of `auglist`."""
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: Any) -> Any:
        """The augmented image as it goes into the batch: with its channels first."""
        return nd.transpose(datum, axes=(2, 0, 1))

    def _augmenters(self, aug_list: Sequence[Any] | None, options: dict[str, Any]) -> Any:
        known = inspect.signature(self._create_augmenters).parameters if aug_list is None else {}
        if unused := sorted(options.keys() - known):
            # MXNet passes over these beside an aug_list, so working scripts have some.
            if aug_list is None:
                raise ArgumentError(f"{type(self).__name__} has no option {', '.join(unused)}.")
            warnings.warn(f"Beside aug_list, {', '.join(unused)} has no effect, as in MXNet.", stacklevel=3)
        return self._create_augmenters(self.data_shape, **options) if aug_list is None else aug_list

    def _open_records(
        self, path: StrPath, index_path: StrPath | None, list_path: StrPath | None
    ) -> list[Any]:
        self._records = PackedImages(path, index_path, list_path)
        self.imgrec, self._is_indexed, self._relabels = self._records.file, bool(index_path), bool(list_path)
        self.imgidx = list(self.imgrec.keys) if index_path else None
        keys = self.imgidx or list(range(len(self._records)))
        self._numbers = {key: number for number, key in enumerate(keys)}
        if len(self._numbers) < len(keys):
            repeated = next(key for number, key in enumerate(keys) if self._numbers[key] != number)
            raise FormatError(f"The index '{self.imgrec.idx_path}' has the key {repeated} twice.")
        return keys

    def _read_list(self, path: StrPath) -> list[Any]:
        self.imglist, self._places = {}, dict[Any, str]()
        for listed in read_image_list(path):
            # Lists that were joined repeat their ids.
            key = (listed.id, listed.line) if listed.id in self.imglist else listed.id
            self.imglist[key] = self._as_label(listed.label), listed.name
            self._places[key] = f"line {listed.line:,} of '{os.fspath(path)}'"
        return list(self.imglist)

    def _take_list(self, entries: Sequence[Any]) -> list[Any]:
        self.imglist, self._places = {}, {}
        for number, entry in enumerate(entries):
            if isinstance(entry, str) or len(entry) < 2 or not isinstance(entry[-1], str | os.PathLike):
                raise ArgumentError(f"imglist[{number}] should be [label, file name], but is {entry!r:.60}.")
            key, label = str(number + 1), entry[0] if len(entry) == 2 else entry[:-1]
            self.imglist[key], self._places[key] = (self._as_label(label), entry[-1]), f"imglist[{number}]"
        return list(self.imglist)

    def _as_label(self, values: Any) -> Any:
        return nd.array(np.atleast_1d(np.asarray(values, float)).astype(self._dtype), dtype=self._dtype)

    def _advance(self) -> DataBatch | None:
        if self._is_exhausted:
            return None
        rolled_over = len(self._held)
        samples = self._held + list(islice(self._samples(), self.batch_size - rolled_over))
        self._held, missing = [], self.batch_size - len(samples)
        if missing:
            self._is_exhausted = True
            if not samples or self.last_batch_handle != "pad":
                self._held = samples if self.last_batch_handle == "roll_over" else []
                return None
            self.cur = 0
            filling = list(islice(self._samples(), missing)) or samples
            samples = samples + list(islice(cycle(filling), missing))
            self.cur = len(self.seq)
        data, labels = zip(*samples, strict=True)
        # As in MXNet, the `pad` of a batch that was rolled over counts its samples from the new pass.
        pad = self.batch_size - rolled_over if rolled_over else missing
        return DataBatch([nd.array(np.stack(data))], [nd.array(self._stack_labels(labels))], pad)

    def _samples(self) -> Iterator[tuple[Array, Array]]:
        for image, label in self._augmented():
            planes = np.asarray(self.postprocess_data(image), np.float32)
            if planes.shape != tuple(self.data_shape):
                raise ShapeError(
                    f"data_shape is {self.data_shape}, but {self._source} has the shape {planes.shape} after "
                    "the augmenters. One of them must resize or crop it."
                )
            yield planes, label

    def _augmented(self) -> Iterator[tuple[Any, Array]]:
        for label, content in self._rest_of_pass():
            image = self.imdecode(content)
            try:
                self._check(image)
            except RuntimeError as error:
                warnings.warn(f"Skipping {self._source}: {error}", stacklevel=1)
            else:
                yield self._augment(image, label)

    def _rest_of_pass(self) -> Iterator[tuple[Any, bytes]]:
        return iter(self.next_sample, None)  # It ends at StopIteration.

    def _check(self, image: Any) -> None:
        self.check_valid_image(image)

    def _augment(self, image: Any, label: Any) -> tuple[Any, Array]:
        values, shape = np.asarray(label, np.float32).ravel(), self.provide_label[0][1][1:]
        if values.size not in (1, np.prod(shape)):
            raise ShapeError(
                f"label_width is {self.label_width}, but {self._source} has {values.size} labels."
            )
        return self.augmentation_transform(image), np.resize(values, shape)

    def _stack_labels(self, labels: Sequence[Array]) -> Array:
        return np.stack(labels)
