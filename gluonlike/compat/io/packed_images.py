"""The labelled images of a RecordIO file, as the iterators read them."""

from typing import Any

import numpy as np

from gluonlike.compat.io.files import sample_shape
from gluonlike.compat.io.image_lists import labels_by_id
from gluonlike.core.types import Array
from gluonlike.errors import FormatError, ShapeError
from gluonlike.formats.images import JPEG, Channels, decode_image
from gluonlike.formats.recordio import MXIndexedRecordIO, MXRecordIO, unpack
from gluonlike.support.files import StrPath

_CHANNELS: dict[int, Channels] = {1: "grey", 3: "color", 4: "stored"}


def image_shape(data_shape: Any) -> tuple[int, ...]:
    shape = sample_shape("data_shape", data_shape)
    if len(shape) != 3 or shape[0] not in _CHANNELS:
        raise ShapeError(f"data_shape must be (1, 3 or 4 channels, height, width), but got {shape}.")
    return shape


class PackedImages:
    """Records by their number. An index selects and orders them, and a list file replaces their labels."""

    def __init__(
        self,
        path: StrPath,
        index_path: StrPath | None = None,
        list_path: StrPath | None = None,
        label_width: int | None = None,
    ) -> None:
        self.file = MXIndexedRecordIO(index_path, path, "r") if index_path else MXRecordIO(path, "r")
        self._offsets = self.file.offsets(index_path or None)
        if not self._offsets:
            raise FormatError(f"Cannot read records from '{self.file.uri}': it is empty.")
        self._labels = labels_by_id(list_path, label_width) if list_path else None

    def __len__(self) -> int:
        return len(self._offsets)

    def source(self, number: int) -> str:
        """What messages call a record."""
        return f"record {number:,} of '{self.file.uri}'"

    def read(self, number: int, key: int | None = None) -> tuple[Any, bytes]:
        """The label and the encoded image. The list file knows the record as `key`, or else by its id."""
        record = self.file.read_at(self._offsets[number])
        try:
            header, content = unpack(record)
        except FormatError as error:
            raise FormatError(f"{error} It is {self.source(number)}.") from None
        if self._labels is None:
            return header.label, content
        key = header.id if key is None else key
        if key not in self._labels:
            raise FormatError(f"path_imglist has no line for the id {key}, which {self.source(number)} has.")
        return self._labels[key], content

    def decoded(self, number: int, channels: int) -> tuple[Array, Array]:
        """Bytes of shape (height, width, channels), and the float32 label."""
        (label, content), source = self.read(number), self.source(number)
        # Unlike MXNet's imdecode, the iterators of its `io` turn JPEG files upright.
        image = decode_image(content, source, _CHANNELS[channels], upright=JPEG)
        if image.shape[2] != channels:
            raise ShapeError(f"data_shape asks for {channels} channels, but {source} has {image.shape[2]}.")
        if image.dtype == np.uint16:
            image = (image >> 8).astype(np.uint8)
        return image, np.array(label, np.float32)
