"""RecordIO files as datasets."""

import os
from typing import Any

import numpy as np

from gluonlike.data.dataset import Dataset
from gluonlike.errors import FormatError
from gluonlike.formats.recordio import MXRecordIO
from gluonlike.support.files import StrPath, settled


class RecordFileDataset(Dataset):
    """The records of a `.rec` file, as bytes.

    They come in the order of the `.idx` file of the same name. Without one, the `.rec` file is scanned once.
    """

    def __init__(self, filename: StrPath) -> None:
        self.filename = os.fspath(filename)
        self.idx_file = os.path.splitext(self.filename)[0] + ".idx"
        self._record = MXRecordIO(filename, "r")
        # An array, because workers would copy the pages of a list by merely reading it.
        self._offsets = np.array(
            self._record.offsets(self.idx_file if os.path.exists(settled(self.idx_file)) else None)
        )
        if not len(self._offsets):
            raise FormatError(f"Cannot read records from '{self.filename}': it is empty.")

    def __getitem__(self, idx: int) -> Any:
        return self._record.read_at(int(self._offsets[idx]))

    def __len__(self) -> int:
        return len(self._offsets)
