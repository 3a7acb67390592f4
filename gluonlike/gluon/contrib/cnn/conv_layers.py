"""The names of `mxnet.gluon.contrib.cnn.conv_layers`."""

from gluonlike.nn import DeformableConvolution, ModulatedDeformableConvolution

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]
