"""timm's ResNets ("ResNet strikes back", recipe A1), which have the structure of ResNet v1b."""

from functools import partial
from pathlib import Path

from gluonlike.core.types import Array
from gluonlike.formats.safetensors import read_safetensors
from gluonlike.model_zoo.pretrained.checksums import TIMM_SHA256
from gluonlike.model_zoo.pretrained.files import converted_file
from gluonlike.model_zoo.pretrained.hub import hub_file
from gluonlike.support.files import StrPath

_NORMALIZATION_NAMES = {"weight": "gamma", "bias": "beta"}


def timm_file(name: str, root: StrPath | None) -> Path:
    """The weights for a model such as "resnet18_v1b"."""
    repository = f"timm/{name.removesuffix('_v1b')}.a1_in1k"
    download = partial(hub_file, repository, "model.safetensors", TIMM_SHA256[name])
    return converted_file(f"{name}.a1_in1k", download, _with_gluon_names, root)


def _with_gluon_names(path: Path) -> dict[str, Array]:
    arrays = read_safetensors(path)
    assert isinstance(arrays, dict)
    renamed = {}
    for key, array in arrays.items():
        layer, _, role = key.rpartition(".")
        if f"{layer}.running_mean" in arrays:
            role = _NORMALIZATION_NAMES.get(role, role)
        if role != "num_batches_tracked":
            renamed[f"{layer}.{role}"] = array
    return renamed
