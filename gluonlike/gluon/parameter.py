"""The names of `mxnet.gluon.parameter`."""

from gluonlike.nd import NDArray
from gluonlike.nn import Constant, DeferredInitializationError, Parameter, ParameterDict
from gluonlike.sym import Symbol

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
