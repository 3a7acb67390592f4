"""MXNet's contributed operators, on arrays."""

from gluonlike.frontend.contributed import isfinite as isfinite
from gluonlike.frontend.contributed import isinf as isinf
from gluonlike.frontend.contributed import isnan as isnan
from gluonlike.frontend.contributed import rand_zipfian as rand_zipfian
from gluonlike.frontend.control_flow.functions import cond as cond
from gluonlike.frontend.control_flow.functions import foreach as foreach
from gluonlike.frontend.control_flow.functions import while_loop as while_loop
from gluonlike.frontend.functions import prefixed_functions
from gluonlike.frontend.nd.masking import boolean_mask as boolean_mask
from gluonlike.frontend.nd.updates import adamw_update as adamw_update
from gluonlike.frontend.nd.updates import mp_adamw_update as mp_adamw_update
from gluonlike.frontend.nd.updates import multi_adamw_update as multi_adamw_update
from gluonlike.frontend.nd.updates import multi_lamb_update as multi_lamb_update
from gluonlike.frontend.nd.updates import multi_mp_adamw_update as multi_mp_adamw_update
from gluonlike.frontend.nd.updates import multi_mp_lamb_update as multi_mp_lamb_update
from gluonlike.frontend.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_contrib_"))
