"""The names of `mxnet.gluon.contrib.cnn`."""

from gluonlike.gluon.contrib.cnn.conv_layers import DeformableConvolution, ModulatedDeformableConvolution

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]
