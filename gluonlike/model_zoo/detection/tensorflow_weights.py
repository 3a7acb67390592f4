"""Converting the weights of Google's SSD-MobileNet from its TensorFlow Lite file."""

import os

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import FormatError
from gluonlike.formats.tflite import Model, Operator, read_tflite
from gluonlike.support.files import StrPath

SIDE = 300
MAP_SIDES = (19, 10, 5, 3, 2, 1)
_ANCHORS_PER_POSITION = (3, 6, 6, 6, 6, 6)
_LAYERS_PER_STAGE = (23, 4, 2, 2, 2, 2)
_TO_OIHW = {"CONV_2D": (0, 3, 1, 2), "DEPTHWISE_CONV_2D": (3, 0, 1, 2)}
_AFTER_THE_HEADS = ("RESHAPE", "CONCATENATION", "LOGISTIC")
_X_FIRST = [1, 0, 3, 2]
"""TensorFlow's boxes are y, x, height, width."""


class _OtherModel(Exception):
    """How a sound file differs from the expected model."""


def convert_tflite(path: StrPath) -> dict[str, Array]:
    """The float32 parameters of `ssd_300_mobilenet0.75_coco`, by the keys of `save_parameters`."""
    try:
        return _convert(read_tflite(path))
    except _OtherModel as error:
        raise FormatError(f"'{os.fspath(path)}' is not Google's SSD-MobileNet v1: {error}.") from None


def _convert(model: Model) -> dict[str, Array]:
    *body, last = model.operators or [Operator("nothing", (), ())]
    if last.kind != "TFLite_Detection_PostProcess" or len(last.inputs) != 3:
        raise _OtherModel(f"it ends in {last.kind!r}, and not in the detection of boxes")
    if others := {operator.kind for operator in body} - {*_TO_OIHW, *_AFTER_THE_HEADS}:
        raise _OtherModel(f"it has the operator {min(others)!r}")
    box_heads, class_heads = (_heads(body, tensor) for tensor in last.inputs[:2])
    heads = {*box_heads, *class_heads}
    trunk = [operator for operator in body if operator.kind in _TO_OIHW and operator not in heads]
    layers = [(stage, layer) for stage, count in enumerate(_LAYERS_PER_STAGE) for layer in range(count)]
    found, expected = (len(trunk), len(box_heads), len(class_heads)), (len(layers), *[len(MAP_SIDES)] * 2)
    if found != expected:
        raise _OtherModel(f"its convolutions for features, boxes and classes number {found}, not {expected}")

    arrays = _anchors(_constant(model, last, 2, rank=2))
    for (stage, layer), operator in zip(layers, trunk, strict=True):
        arrays |= _convolution(model, operator, f"features.stages.{stage}.{layer}.convolution")
    for level, (boxes, classes) in enumerate(zip(box_heads, class_heads, strict=True)):
        if (shape := model.tensors[boxes.outputs[0]].shape[1:3]) != (MAP_SIDES[level],) * 2:
            raise _OtherModel(f"its map {level} has the shape {shape}, not a side of {MAP_SIDES[level]}")
        arrays |= _convolution(model, classes, f"class_predictors.{level}.predictor")
        for key, array in _convolution(model, boxes, f"box_predictors.{level}.predictor").items():
            if len(array) != 4 * _ANCHORS_PER_POSITION[level]:
                raise _OtherModel(f"it predicts {len(array)} offsets for each position of map {level}")
            arrays[key] = array[np.arange(len(array)).reshape(-1, 4)[:, _X_FIRST].ravel()]
    return arrays


def _heads(operators: list[Operator], tensor: int) -> list[Operator]:
    """The convolutions whose results are joined into `tensor`, in that order."""
    sources = [tensor]
    for operator in reversed(operators):
        if operator.kind in _AFTER_THE_HEADS and operator.outputs and operator.outputs[0] in sources:
            at = sources.index(operator.outputs[0])
            sources[at : at + 1] = (
                operator.inputs if operator.kind == "CONCATENATION" else operator.inputs[:1]
            )
    convolutions = {each.outputs[:1]: each for each in operators if each.kind == "CONV_2D"}
    return [convolutions[source,] for source in sources if (source,) in convolutions]


def _constant(model: Model, operator: Operator, position: int, rank: int) -> Array:
    number = operator.inputs[position] if position < len(operator.inputs) else -1
    values = model.tensors[number].values() if number >= 0 else None
    if values is None or values.ndim != rank or not np.isfinite(values).all():
        raise _OtherModel(f"input {position} of a {operator.kind} is no finite constant with {rank} axes")
    return values


def _convolution(model: Model, operator: Operator, key: str) -> dict[str, Array]:
    weight = _constant(model, operator, 1, rank=4).transpose(_TO_OIHW[operator.kind])
    return {f"{key}.weight": weight.copy(), f"{key}.bias": _constant(model, operator, 2, rank=1)}


def _anchors(fractions: Array) -> dict[str, Array]:
    counts = np.square(MAP_SIDES) * _ANCHORS_PER_POSITION
    if fractions.shape != (counts.sum(), 4):
        raise _OtherModel(f"its anchors have shape {fractions.shape}, not ({counts.sum()}, 4)")
    tables = np.split(fractions[:, _X_FIRST] * SIDE, counts.cumsum()[:-1])
    return {
        f"anchor_generators.{level}.anchors": table.reshape(1, 1, side, side, -1)
        for level, (side, table) in enumerate(zip(MAP_SIDES, tables, strict=True))
    }
