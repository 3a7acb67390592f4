"""Your own labelled images, in folders or in a RecordIO file. Each is decoded when it is asked for."""

import os
import warnings
from typing import Any

from gluonlike.core.numpy_mode import nd_code, users_code
from gluonlike.data.dataset import Dataset
from gluonlike.data.records import RecordFileDataset
from gluonlike.data.vision.datasets.published import Transform
from gluonlike.errors import FormatError
from gluonlike.formats.recordio import unpack
from gluonlike.image.reading import decode, imread
from gluonlike.support.files import StrPath


class ImageFolderDataset(Dataset):
    """The JPEG and PNG files in the folders of `root`, one folder for each class.

    `synsets` has the folders' names in sorted order, and a label is a position in it. `items` has each path
    with its label. `transform(image, label)` makes each sample. `flag` and `as_shown` are `image.imread`'s.
    """

    def __init__(
        self, root: StrPath, flag: int = 1, transform: Transform | None = None, *, as_shown: bool = False
    ) -> None:
        self._root = os.path.expanduser(root)
        self._flag, self._transform, self._as_shown = flag, transform, as_shown
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    @nd_code
    def __getitem__(self, idx: int) -> Any:
        path, label = self.items[idx]
        image = imread(path, self._flag, as_shown=self._as_shown)
        return (image, label) if self._transform is None else users_code(self._transform)(image, label)

    def __len__(self) -> int:
        return len(self.items)

    def _list_images(self, root: str) -> None:
        self.synsets: list[str] = []
        self.items: list[tuple[str, int]] = []
        ignored = []
        for folder in _sorted_paths(root):
            if not os.path.isdir(folder):
                ignored.append(folder)
                continue
            for path in _sorted_paths(folder):
                if self._is_image(path):
                    self.items.append((path, len(self.synsets)))
                else:
                    ignored.append(path)
            self.synsets.append(os.path.basename(folder))
        self._report(root, ignored)

    def _is_image(self, path: str) -> bool:
        # macOS keeps the metadata of "cat.jpg" in "._cat.jpg".
        is_note = os.path.basename(path).startswith("._")
        return os.path.splitext(path)[1].lower() in self._exts and not is_note and not os.path.isdir(path)

    def _report(self, root: str, ignored: list[str]) -> None:
        layout = (
            f"Images are files that end in {', '.join(self._exts)}, directly in one folder for each class"
        )
        if not self.items:
            raise FormatError(f"There are no labelled images in '{root}'. {layout}, as in 'cats/1.jpg'.")
        if ignored:
            more = f" and {len(ignored) - 1} more" if len(ignored) > 1 else ""
            warnings.warn(f"Ignoring '{ignored[0]}'{more}. {layout}.", stacklevel=4)
        labels = {label for _, label in self.items}
        if empty := [name for label, name in enumerate(self.synsets) if label not in labels]:
            warnings.warn(
                f"The folders {empty} in '{root}' have no images, but count as classes.", stacklevel=4
            )


class ImageRecordDataset(RecordFileDataset):
    """The images and labels of a `.rec` file. The options are as for `ImageFolderDataset`."""

    def __init__(
        self, filename: StrPath, flag: int = 1, transform: Transform | None = None, *, as_shown: bool = False
    ) -> None:
        super().__init__(filename)
        self._flag, self._transform, self._as_shown = flag, transform, as_shown

    @nd_code
    def __getitem__(self, idx: int) -> Any:
        record, source = super().__getitem__(idx), f"record {idx} of '{self.filename}'"
        try:
            header, content = unpack(record)
        except FormatError as error:
            raise FormatError(f"In {source}: {error}") from None
        image = decode(content, source, self._flag, as_shown=self._as_shown)
        return (
            (image, header.label)
            if self._transform is None
            else users_code(self._transform)(image, header.label)
        )


def _sorted_paths(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
