"""The functions that `nd.sparse` and `sym.sparse` repeat from the namespace above them."""

from gluonlike.array import arithmetic
from gluonlike.array.functions import Function, operator_function

_OPERATORS = """ElementWiseSum Embedding FullyConnected LinearRegressionOutput LogisticRegressionOutput
MAERegressionOutput abs adam_update add_n arccos arccosh arcsin arcsinh arctan arctanh broadcast_add
broadcast_div broadcast_minus broadcast_mul broadcast_plus broadcast_sub cast_storage cbrt ceil clip concat
cos cosh degrees dot elemwise_add elemwise_div elemwise_mul elemwise_sub exp expm1 fix floor ftrl_update
gamma gammaln log log10 log1p log2 make_loss mean negative norm radians relu rint round rsqrt sgd_mom_update
sgd_update sigmoid sign sin sinh slice sqrt square stop_gradient sum tan tanh trunc where zeros_like"""


def sparse_functions(kind: type) -> dict[str, Function]:
    return {
        **{name: operator_function(name, kind) for name in _OPERATORS.split()},
        **{name: getattr(arithmetic, name) for name in ("add", "subtract", "multiply", "divide")},
        **{name: operator_function(f"_sparse_{name}", kind, name) for name in ("adagrad_update", "retain")},
    }
