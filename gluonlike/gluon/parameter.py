"""The names of `mxnet.gluon.parameter`."""

from gluonlike.nn import Constant, DeferredInitializationError, Parameter, ParameterDict

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict"]
