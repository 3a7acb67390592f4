"""The names of `mxnet.gluon.contrib.cnn`, which is also its own submodule `conv_layers`."""

from gluonlike.gluon.contrib import cnn as conv_layers
from gluonlike.nn import DeformableConvolution, ModulatedDeformableConvolution

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution", "conv_layers"]
