"""Export to ONNX. `docs/onnx.md` describes it, and how to add a rule."""

from gluonlike.formats.onnx.conversion import Traced
from gluonlike.formats.onnx.exporting import Dynamic, export

__all__ = ["Dynamic", "Traced", "export"]
