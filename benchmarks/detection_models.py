"""Object detection and its operators, described without any framework. Only MXNet has them all."""

import os
from dataclasses import dataclass
from pathlib import Path

from benchmarks.models import Model

DATA_VARIABLE = "GLUONLIKE_TEST_DATA"


@dataclass(frozen=True, kw_only=True)
class Detection(Model):
    @property
    def trains(self) -> bool:
        return False

    @property
    def tolerance(self) -> float:
        return 1e-3

    def is_written_for(self, script: str) -> bool:
        return script == "gluon"

    def flops(self) -> int:
        return 0  # The work depends on the boxes.


@dataclass(frozen=True, kw_only=True)
class Ssd(Detection):
    """The COCO SSD-MobileNet checkpoint on a photograph, from pixels to suppressed boxes."""

    @property
    def checkpoint(self) -> Path:
        """The start of its files' names."""
        return Path(os.environ[DATA_VARIABLE]).resolve() / "ssd" / "ssd_mobilenet_v1_075_coco"

    def unmet_need(self) -> str | None:
        if os.environ.get(DATA_VARIABLE) and self.checkpoint.parent.is_dir():
            return None
        return f"it needs {DATA_VARIABLE} to name a folder with the checkpoint in ssd/"


@dataclass(frozen=True, kw_only=True)
class Suppression(Detection):
    """`box_nms` by class over a row for each class of each anchor, as GluonCV's SSD ends."""

    anchors: int
    classes: int
    batch: int
    topk: int


@dataclass(frozen=True, kw_only=True)
class RegionPooling(Detection):
    """`ROIPooling`, or with `interpolates` `ROIAlign`, on the features of one image at a stride of 16."""

    interpolates: bool
    channels: int
    size: tuple[int, int]
    regions: int
    bins: int = 7
    stride: int = 16
