"""Object detection with SSD: the network, its training, its metric and pretrained models."""

from gluonlike.model_zoo.detection.anchors import AnchorGrid, anchor_grids
from gluonlike.model_zoo.detection.backbones import FeatureMaps, halving_stage
from gluonlike.model_zoo.detection.class_names import COCO_CLASSES, VOC_CLASSES
from gluonlike.model_zoo.detection.drawing import draw_detections
from gluonlike.model_zoo.detection.loss import AnchorMatcher, MultiBoxLoss
from gluonlike.model_zoo.detection.metric import MeanAveragePrecision
from gluonlike.model_zoo.detection.models import (
    MODELS,
    load_weights,
    small_ssd,
    ssd_300_mobilenet0_75_coco,
    ssd_512_resnet50_v1_voc,
)
from gluonlike.model_zoo.detection.results import Detection, detect
from gluonlike.model_zoo.detection.shapes import SHAPE_CLASSES, generate_shapes
from gluonlike.model_zoo.detection.ssd import SSD

__all__ = [
    "COCO_CLASSES",
    "MODELS",
    "SHAPE_CLASSES",
    "SSD",
    "VOC_CLASSES",
    "AnchorGrid",
    "AnchorMatcher",
    "Detection",
    "FeatureMaps",
    "MeanAveragePrecision",
    "MultiBoxLoss",
    "anchor_grids",
    "detect",
    "draw_detections",
    "generate_shapes",
    "halving_stage",
    "load_weights",
    "small_ssd",
    "ssd_300_mobilenet0_75_coco",
    "ssd_512_resnet50_v1_voc",
]
