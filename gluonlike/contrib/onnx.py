"""The names of `mxnet.contrib.onnx`."""

from gluonlike.compat.onnx import export_model

__all__ = ["export_model"]
