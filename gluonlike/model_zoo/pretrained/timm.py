"""The ImageNet weights that timm publishes on Hugging Face, for the models whose structure it shares."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gluonlike.core.types import Array
from gluonlike.formats.safetensors import read_safetensors
from gluonlike.model_zoo.pretrained.checksums import TIMM_SHA256
from gluonlike.model_zoo.pretrained.files import converted_file
from gluonlike.model_zoo.pretrained.hub import hub_file
from gluonlike.model_zoo.pretrained.preprocessing import Preprocessing
from gluonlike.model_zoo.pretrained.timm_names import with_gluon_names
from gluonlike.support.files import StrPath


@dataclass(frozen=True)
class TimmWeights:
    """The weights that timm calls `architecture.tag`, for the zoo's `model`."""

    model: str
    architecture: str
    tag: str
    preprocess: Preprocessing

    @property
    def repository(self) -> str:
        return f"timm/{self.architecture}.{self.tag}"

    def file(self, root: StrPath | None = None) -> Path:
        """The `.params` file in `root`, downloaded and converted unless it is there intact."""
        download = partial(hub_file, self.repository, "model.safetensors", TIMM_SHA256.get(self.repository))
        return converted_file(f"{self.model}.{self.tag}", download, self._convert, root)

    def _convert(self, path: Path) -> dict[str, Array]:
        arrays = read_safetensors(path)
        assert isinstance(arrays, dict)
        return with_gluon_names(self.model, arrays)


def _table() -> dict[str, dict[str, TimmWeights]]:
    table: dict[str, dict[str, TimmWeights]] = {}

    def add(model: str, architecture: str, **tags: Preprocessing) -> None:
        table[model] = {tag: TimmWeights(model, architecture, tag, each) for tag, each in tags.items()}

    bicubic = Preprocessing(224, short_side=256, interpolation="pillow-bicubic")
    bilinear = replace(bicubic, interpolation="pillow-bilinear")
    resnets = {"a1_in1k": replace(bicubic, short_side=235), "gluon_in1k": bicubic, "tv_in1k": bilinear}
    for depth in 18, 34, 50, 101, 152:
        add(f"resnet{depth}_v1b", f"resnet{depth}", **resnets)
    for depth in 18, 34:  # Deeper ones have bottlenecks, where v1 strides elsewhere.
        add(f"resnet{depth}_v1", f"resnet{depth}", **resnets)
    for depth in 50, 101, 152:
        for variant in "cds":
            add(f"resnet{depth}_v1{variant}", f"resnet{depth}{variant}", gluon_in1k=bicubic)
    for depth in 121, 161, 169, 201:
        add(f"densenet{depth}", f"densenet{depth}", tv_in1k=bicubic)
    for depth in 11, 13, 16, 19:
        for name in f"vgg{depth}", f"vgg{depth}_bn":
            add(name, name, tv_in1k=bilinear)
    large = replace(bicubic, size=299, short_side=341)
    signed = replace(large, mean=[127.5] * 3, std=[127.5] * 3)
    add("inceptionv3", "inception_v3", gluon_in1k=large, tv_in1k=signed, tf_in1k=signed, tf_adv_in1k=signed)
    return table


TIMM_WEIGHTS = _table()
"""By the name of the model, and then by tag."""


def hub_weights(model: str) -> TimmWeights:
    """What `pretrained="hub"` gives a model of `TIMM_WEIGHTS`: its first tag."""
    return next(iter(TIMM_WEIGHTS[model].values()))
