"""Renaming the arrays of timm's networks to the keys of `save_parameters`."""

import re
from collections.abc import Callable, Collection, Mapping

from gluonlike.core.types import Array

_NORMALIZATION_ROLES = {"weight": "gamma", "bias": "beta"}


def with_gluon_names(model: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A state dict of timm's, for the zoo's model of the name `model`."""
    rename = next(rule for pattern, rule in _FAMILIES.items() if re.fullmatch(pattern, model))
    layers = {key.rpartition(".")[0] for key in arrays}
    renamed = {}
    for key, array in arrays.items():
        layer, _, role = key.rpartition(".")
        if role == "num_batches_tracked" or layer.startswith("AuxLogits."):  # Only training used these.
            continue
        if f"{layer}.running_mean" in arrays:
            role = _NORMALIZATION_ROLES.get(role, role)
        if layer.startswith("pre_logits.") and role == "weight":  # VGG's dense layers, as convolutions.
            array = array.reshape(len(array), -1)
        renamed[f"{rename(layer, layers)}.{role}"] = array
    return renamed


def _resnet_v1b(layer: str, layers: Collection[str]) -> str:
    return layer


def _resnet_v1(layer: str, layers: Collection[str]) -> str:
    if found := re.fullmatch(r"layer(\d)\.(\d+)\.(.+)", layer):
        stage, block, part = found.groups()
        body = {"conv1": "body.0", "bn1": "body.1", "conv2": "body.3", "bn2": "body.4"}
        return f"features.{int(stage) + 3}.{block}.{body.get(part, part)}"
    return {"conv1": "features.0", "bn1": "features.1", "fc": "output"}[layer]


def _densenet(layer: str, layers: Collection[str]) -> str:
    if found := re.fullmatch(r"features\.denseblock(\d)\.denselayer(\d+)\.(\w+)", layer):
        stage, number, part = found.groups()
        position = {"norm1": 0, "conv1": 2, "norm2": 3, "conv2": 5}[part]
        return f"features.{2 * int(stage) + 2}.{int(number) - 1}.1.{position}"
    if found := re.fullmatch(r"features\.transition(\d)\.(\w+)", layer):
        return f"features.{2 * int(found[1]) + 3}.{0 if found[2] == 'norm' else 2}"
    return {
        "features.conv0": "features.0",
        "features.norm0": "features.1",
        "features.norm5": "features.11",
        "classifier": "output",
    }[layer]


def _vgg(layer: str, layers: Collection[str]) -> str:
    if layer.startswith("features."):
        return layer
    # A ReLU and a pooling layer come before the first dense layer, and dropout before the second.
    first = max(int(each.removeprefix("features.")) for each in layers if each.startswith("features.")) + 3
    return {
        "pre_logits.fc1": f"features.{first}",
        "pre_logits.fc2": f"features.{first + 2}",
        "head.fc": "output",
    }[layer]


_INCEPTION_STEM = {"1a": 0, "2a": 1, "2b": 2, "3b": 4, "4a": 5}
_INCEPTION_MODULES = {
    **dict.fromkeys(["5b", "5c", "5d"], ("1x1", "5x5", "3x3dbl", "_pool")),
    "6a": ("3x3", "3x3dbl"),
    **dict.fromkeys(["6b", "6c", "6d", "6e"], ("1x1", "7x7", "7x7dbl", "_pool")),
    "7a": ("3x3", "7x7x3"),
    **dict.fromkeys(["7b", "7c"], ("1x1", "3x3", "3x3dbl", "_pool")),
}
"""The branches of each module, both in their order."""


def _inception(layer: str, layers: Collection[str]) -> str:
    if layer == "fc":
        return "output"
    unit, _, part = layer.rpartition(".")
    position = 0 if part == "conv" else 1
    if unit.startswith("Conv2d_"):
        return f"features.{_INCEPTION_STEM[unit.split('_')[1]]}.{position}"
    found = re.fullmatch(r"Mixed_(\w+)\.branch(_pool|[^_]+)_?(\d?)([ab]?)", unit)
    assert found, unit
    module, branch, number, side = found.groups()
    step: int | str = 1 if branch == "_pool" else int(number or 1) - 1
    if module in ("7b", "7c") and branch.startswith("3x3"):  # A trunk, and then a fork with two sides.
        step = f"1.{'ab'.index(side)}.0" if side else f"0.{step}"
    index = 7 + list(_INCEPTION_MODULES).index(module)
    return f"features.{index}.{_INCEPTION_MODULES[module].index(branch)}.{step}.{position}"


_FAMILIES: dict[str, Callable[[str, Collection[str]], str]] = {
    r"resnet\d+_v1[bcds]": _resnet_v1b,
    r"resnet\d+_v1": _resnet_v1,
    r"densenet\d+": _densenet,
    r"vgg\w+": _vgg,
    "inceptionv3": _inception,
}
