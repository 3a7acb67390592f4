"""The names of `mxnet.gluon.parameter`."""

from gluonlike.frontend.nd import NDArray
from gluonlike.frontend.sym import Symbol
from gluonlike.nn import Constant, DeferredInitializationError, Parameter, ParameterDict

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
