"""Ready-made detectors. Each has the attributes `classes` and `preprocess`."""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core.context import Context
from gluonlike.data.download import Mirror, RemoteFile
from gluonlike.errors import ArgumentError
from gluonlike.formats.lookalikes import HEAD_SIZE
from gluonlike.formats.tflite import is_tflite
from gluonlike.model_zoo.detection.anchors import AnchorGrid, anchor_grids, stretched
from gluonlike.model_zoo.detection.backbones import FeatureMaps, MobileNetMaps, ResNet50Maps, halving_stage
from gluonlike.model_zoo.detection.class_names import COCO_CLASSES, VOC_CLASSES
from gluonlike.model_zoo.detection.ssd import SSD, DefaultCount
from gluonlike.model_zoo.detection.tensorflow_weights import MAP_SIDES, SIDE, convert_tflite
from gluonlike.model_zoo.pretrained import Preprocessing, converted_file, describe, store_file
from gluonlike.model_zoo.pretrained.checksums import GLUONCV_SHA1
from gluonlike.model_zoo.vision.arguments import CPU
from gluonlike.model_zoo.vision.parts import chain
from gluonlike.nn import checkpoint
from gluonlike.nn.parameter import Contexts
from gluonlike.support.files import StrPath

_COCO_NAME, _VOC_NAME = "ssd_300_mobilenet0.75_coco", "ssd_512_resnet50_v1_voc"

GOOGLES_FILE = RemoteFile(
    "detect.tflite",
    "sha256:e4b118e5e4531945de2e659742c7c590f7536f8d0ed26d135abcfe83b4779d13",
    [
        Mirror(
            "https://storage.googleapis.com/download.tensorflow.org/models/tflite/"
            "coco_ssd_mobilenet_v1_1.0_quant_2018_06_29.zip",
            "detect.tflite",
        )
    ],
)


def ssd_300_mobilenet0_75_coco(
    pretrained: bool = False, ctx: Context = CPU, root: StrPath | None = None, **kwargs: Any
) -> SSD:
    """Google's SSD-MobileNet v1 for COCO, on images of 300 by 300 pixels. `kwargs` go to `SSD`."""
    options: dict[str, Any] = {
        "scoring": "sigmoid",
        "best_class_only": True,
        "nms_thresh": 0.6,
        "nms_topk": DefaultCount(100),
    }
    net = SSD(
        MobileNetMaps(SIDE),
        _googles_anchors(),
        COCO_CLASSES,
        kernel_size=1,
        fixed_size=SIDE,
        **options | kwargs,
    )
    if _wants_weights(_COCO_NAME, pretrained):
        net.load_parameters(converted_file(_COCO_NAME, GOOGLES_FILE, convert_tflite, root), ctx)
    return describe(net, net.classes, Preprocessing(SIDE, mean=[128] * 3, std=[128] * 3))


def ssd_512_resnet50_v1_voc(
    pretrained: bool = False, ctx: Context = CPU, root: StrPath | None = None, **kwargs: Any
) -> SSD:
    """GluonCV's SSD on ResNet-50 for PASCAL VOC, with the same checkpoints. `kwargs` go to `SSD`."""
    mild, strong = [2, 1 / 2], [2, 1 / 2, 3, 1 / 3]
    anchors = anchor_grids(
        steps=[16, 32, 64, 128, 256, 512],
        sizes=[51.2, 102.4, 189.4, 276.4, 363.52, 450.6, 492],
        ratios=[mild, strong, strong, strong, mild, mild],
    )
    net = SSD(ResNet50Maps(), anchors, VOC_CLASSES, **kwargs)
    if _wants_weights(_VOC_NAME, pretrained):
        net.load_parameters(store_file(_VOC_NAME, GLUONCV_SHA1[_VOC_NAME], root), ctx)
    return describe(net, net.classes, Preprocessing(512))


def small_ssd(classes: Sequence[str], side: int = 48, **kwargs: Any) -> SSD:
    """Six convolutions and two maps, for toy images from 0 to 1 like those of `generate_shapes`.

    Its anchors suit objects of a quarter to a half of `side`. `kwargs` go to `SSD`.
    """
    features = FeatureMaps(chain(halving_stage(16), halving_stage(32)), halving_stage(32))
    anchors = anchor_grids([4, 8], [0.28 * side, 0.4 * side, 0.56 * side], [[2, 1 / 2]] * 2)
    net = SSD(features, anchors, classes, **kwargs)
    return describe(net, net.classes, Preprocessing(side, mean=[0] * 3, std=[255] * 3))


MODELS: dict[str, Callable[..., SSD]] = {
    _COCO_NAME: ssd_300_mobilenet0_75_coco,
    _VOC_NAME: ssd_512_resnet50_v1_voc,
}
"""The detectors that have pretrained weights, by name."""


def load_weights(net: SSD, path: StrPath, ctx: Contexts = None) -> None:
    """`net.load_parameters` in the model's element type. The COCO model also takes `detect.tflite`."""
    head = b""
    if os.path.isfile(path):  # A pipe can be read only once.
        with open(path, "rb") as file:
            head = file.read(HEAD_SIZE)
    if not is_tflite(head):
        net.load_parameters(path, ctx, cast_dtype=True)
    elif isinstance(net.features, MobileNetMaps):
        parameters, source = net._collect_params_with_prefix(), f"'{os.fspath(path)}'"
        checkpoint.load(parameters, convert_tflite(path), source, ctx, False, False, True, "current")
    else:
        raise ArgumentError(f"'{os.fspath(path)}' is a TensorFlow Lite file, which only {_COCO_NAME} takes.")


def _wants_weights(name: str, pretrained: object) -> bool:
    if isinstance(pretrained, str):
        raise ArgumentError(
            f"{name} has one set of weights: pretrained is True or False, not {pretrained!r}."
        )
    return bool(pretrained)


def _googles_anchors() -> list[AnchorGrid]:
    """The published file has these too, rounded to eight bits."""
    sizes = [SIDE * fraction for fraction in (0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1)]
    shapes = [[stretched(sizes[0] / 2, 1), stretched(sizes[0], 2), stretched(sizes[0], 1 / 2)]]
    for size, next_size in itertools.pairwise(sizes[1:]):
        between = stretched(math.sqrt(size * next_size), 1)
        shapes.append([*(stretched(size, ratio) for ratio in (1, 2, 1 / 2, 3, 1 / 3)), between])
    return [AnchorGrid(SIDE / cells, each, cells) for cells, each in zip(MAP_SIDES, shapes, strict=True)]
