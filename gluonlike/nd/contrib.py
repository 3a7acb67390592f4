"""MXNet's contributed operators, on arrays."""

from gluonlike.array.contrib import isfinite as isfinite
from gluonlike.array.contrib import isinf as isinf
from gluonlike.array.contrib import isnan as isnan
from gluonlike.array.contrib import rand_zipfian as rand_zipfian
from gluonlike.array.functions import prefixed_functions
from gluonlike.array.ndarray import NDArray
from gluonlike.nd.updates import adamw_update as adamw_update
from gluonlike.nd.updates import mp_adamw_update as mp_adamw_update
from gluonlike.nd.updates import multi_adamw_update as multi_adamw_update
from gluonlike.nd.updates import multi_lamb_update as multi_lamb_update
from gluonlike.nd.updates import multi_mp_adamw_update as multi_mp_adamw_update
from gluonlike.nd.updates import multi_mp_lamb_update as multi_mp_lamb_update
from gluonlike.symbolic.control_flow import cond as cond
from gluonlike.symbolic.control_flow import foreach as foreach
from gluonlike.symbolic.control_flow import while_loop as while_loop

globals().update(prefixed_functions(NDArray, "_contrib_"))
