"""How each operator is written in ONNX, by family. Importing a family adds its rules to the table."""

from gluonlike.formats.onnx.rules import (
    control_flow,
    creation,
    detection,
    elementwise,
    indexing,
    layers,
    quantized,
    recurrent,
    reduction,
    shape,
    windows,
)
from gluonlike.formats.onnx.rules.table import RULES

__all__ = [
    "RULES",
    "control_flow",
    "creation",
    "detection",
    "elementwise",
    "indexing",
    "layers",
    "quantized",
    "recurrent",
    "reduction",
    "shape",
    "windows",
]
