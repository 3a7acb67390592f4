"""`ImageDetIter`: `ImageIter` for images with boxes."""

import importlib
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import image as images
from gluonlike import nd
from gluonlike.compat.image.box_augmenters import DetBorrowAug
from gluonlike.compat.image.box_pipeline import CreateDetAugmenter
from gluonlike.compat.image.iterator import ImageIter
from gluonlike.compat.io import boxes
from gluonlike.compat.io.base import DataDesc
from gluonlike.compat.io.files import sample_shape
from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from gluonlike.support.files import StrPath


class ImageDetIter(ImageIter):
    """Images, and labels of `label_shape` with a row for each object, then rows of -1.

    A stored label is a header that starts with its own width and an object's, and then the objects: each a
    class, the left, top, right and bottom as fractions of the image, and anything else. Boxes with no area
    are dropped. Without `aug_list`, the other options are those of `CreateDetAugmenter`.
    """

    _create_augmenters = staticmethod(CreateDetAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: Any,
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            batch_size,
            data_shape,
            path_imgrec=path_imgrec,
            path_imglist=path_imglist,
            path_root=path_root,
            path_imgidx=path_imgidx,
            shuffle=shuffle,
            part_index=part_index,
            num_parts=num_parts,
            aug_list=aug_list,
            imglist=imglist,
            data_name=data_name,
            last_batch_handle=last_batch_handle,
            **kwargs,
        )
        own_steps = (
            step.augmenter for step in self.auglist if aug_list is None and type(step) is DetBorrowAug
        )
        self._stretch = next((step for step in own_steps if isinstance(step, images.ForceResizeAug)), None)
        self._flawed: set[str] = set()
        self.label_shape = self._estimate_label_shape()
        self.provide_label = [DataDesc(label_name, (batch_size, *self.label_shape))]

    def reshape(self, data_shape: Any = None, label_shape: Any = None) -> None:
        """Give later batches these shapes. An `aug_list` of your own must produce the new `data_shape`."""
        if label_shape is not None:
            self.check_label_shape(label_shape)
        if data_shape is not None:
            self.check_data_shape(data_shape := sample_shape("data_shape", data_shape))
            if data_shape != self.data_shape:
                self._held = [(self._resized(planes, data_shape), label) for planes, label in self._held]
            self.data_shape = data_shape
            self.provide_data = [DataDesc(self.provide_data[0][0], (self.batch_size, *data_shape))]
            if self._stretch:
                self._stretch.size = self._stretch._kwargs["size"] = data_shape[2], data_shape[1]
        if label_shape is not None:
            self.label_shape = sample_shape("label_shape", label_shape)
            self.provide_label = [DataDesc(self.provide_label[0][0], (self.batch_size, *self.label_shape))]

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        rows, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < rows or label_shape[1] != width:
            raise ShapeError(f"label_shape must be ({rows} or more, {width}), but got {tuple(label_shape)}.")

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Give this iterator and `it` the larger of their label shapes, and return `it`."""
        if not isinstance(it, ImageDetIter):
            raise ArgumentError(f"sync_label_shape takes an ImageDetIter, but got {type(it).__name__}.")
        shape = max(self.label_shape[0], it.label_shape[0]), self.label_shape[1]
        it.reshape(label_shape=shape)
        self.reshape(label_shape=shape)
        if verbose:
            logging.info("Both iterators now have labels of shape %s.", shape)
        return it

    def augmentation_transform(self, data: Any, label: Any) -> tuple[Any, Any]:  # type: ignore[override]
        """The image and its objects after each augmenter of `auglist`."""
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def draw_next(
        self,
        color: Sequence[int] | None = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Mapping[int, str] | None = None,
    ) -> Iterator[Array]:
        """Yield the remaining augmented images with their boxes, as uint8 (height, width, 3) in OpenCV's BGR.

        `color` is RGB, or else random. `mean` and `std` undo a normalization, and `id2labels` names classes.
        With `waitKey`, OpenCV shows each image for that many milliseconds.
        """
        normalization = images.CreateAugmenter(self.data_shape, mean=mean, std=std)[-1]
        mean, std = getattr(normalization, "mean", None), getattr(normalization, "std", None)
        for image, objects in self._augmented():
            pixels = np.asarray(image) * np.asarray(1.0 if std is None else std)
            pixels = pixels + np.asarray(0 if mean is None else mean)
            pixels = np.rint(pixels.clip(0, 255) if clip else pixels).astype(int).astype(np.uint8)
            pixels = _with_boxes(pixels, objects, color, thickness, id2labels or {})[..., ::-1].copy()
            if waitKey is not None:
                cv2 = importlib.import_module("cv2")
                cv2.imshow(window_name, pixels)
                cv2.waitKey(waitKey)
            yield pixels

    def _parse_label(self, label: Any) -> Array:
        objects = boxes.split_label(label, self._source)[1]
        has_area = boxes.areas(objects[:, boxes.BOX]) > 0
        if (objects[~has_area, 0] >= 0).any():
            self._flawed.add(self._source)
        return objects[has_area]

    def _estimate_label_shape(self) -> tuple[int, ...]:
        rows, width = 0, 0
        for label, _ in self._rest_of_pass():
            count, columns = self._parse_label(label).shape
            if count and width not in (0, columns):
                raise FormatError(f"Objects have {columns} numbers in {self._source}, but {width} before it.")
            rows, width = max(rows, count), columns if count else width
        self.reset()
        if not rows:
            raise FormatError("No image has a box. Each is (left, top, right, bottom), with some area.")
        if self._flawed:
            message = f"Dropping boxes with no area from {len(self._flawed):,} of the images, such as"
            warnings.warn(
                f"{message} {min(self._flawed)}. A box is (left, top, right, bottom).", stacklevel=3
            )
        return rows, width

    def _check(self, image: Any) -> None:
        self.check_valid_image([image])

    def _augment(self, image: Any, label: Any) -> tuple[Any, Array]:
        image, objects = self.augmentation_transform(image, self._parse_label(label))
        rows, width = self.label_shape
        if len(objects) > rows or (len(objects) and np.shape(objects)[1:] != (width,)):
            raise ShapeError(
                f"label_shape is {self.label_shape}, but the objects of {self._source} have the shape "
                f"{np.shape(objects)} after the augmenters. Call reshape(label_shape=...) to add rows."
            )
        return image, np.asarray(objects, np.float32).reshape(-1, width)

    def _stack_labels(self, labels: Sequence[Array]) -> Array:
        batch = np.full((len(labels), *self.label_shape), -1, np.float32)
        for slot, objects in zip(batch, labels, strict=True):
            slot[: len(objects)] = objects
        return batch

    @staticmethod
    def _resized(planes: Array, shape: Sequence[int]) -> Array:
        return (
            images.imresize(nd.array(planes.transpose(1, 2, 0)), shape[2], shape[1])
            .asnumpy()
            .transpose(2, 0, 1)
        )


def _with_boxes(
    pixels: Array, objects: Array, color: Sequence[int] | None, thickness: int, names: Mapping[int, str]
) -> Array:
    from PIL import Image, ImageDraw

    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for kind, *box in objects[:, :5].tolist():
        left, top, right, bottom = (
            int(edge * side) for edge, side in zip(box, picture.size * 2, strict=True)
        )
        ink = tuple(map(int, rng.numpy_generator().integers(256, size=3) if color is None else color))
        # As in OpenCV, a negative thickness fills the box.
        pen.rectangle((left, top, right, bottom), ink if thickness < 0 else None, ink, max(thickness, 1))
        if int(kind) in names:
            pen.text((left + thickness + 1, top + thickness), str(names[int(kind)]), ink)
    return np.array(picture)
