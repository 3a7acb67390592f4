"""Record what real MXNet computes for the operator table in tests/ops/cases.

Run it after changing a case, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_mxnet.py [FAMILY...]
"""

import functools
import inspect
import os
import sys
from pathlib import Path
from typing import Any

# MXNet's default engine reports an error at some later call, which would blame the wrong case.
os.environ["MXNET_ENGINE_TYPE"] = "NaiveEngine"
# Its oneDNN paths refuse some element types.
os.environ["MXNET_MKLDNN_ENABLED"] = os.environ["MXNET_USE_MKLDNN_RNN"] = "0"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx

from tests.ops import recording
from tests.ops.case import Case, evaluate
from tests.ops.cases import FAMILIES
from tests.ops.custom_operator import register_softplus


def operator(name: str) -> Any:
    if name.startswith("_contrib_"):
        return getattr(mx.nd.contrib, name.removeprefix("_contrib_"))
    if name.startswith("_image_"):
        return getattr(mx.nd.image, name.removeprefix("_image_"))
    if name.startswith("_linalg_"):
        return getattr(mx.nd.linalg, name.removeprefix("_linalg_"))
    if name.startswith("_random_") and name.endswith("_like"):
        return getattr(mx.nd.random, name.removeprefix("_random_"))
    return getattr(mx.nd.op, name, None) or getattr(mx.nd._internal, name)


def parameter_names(name: str) -> list[str]:
    """The inputs and attributes that can be passed by position."""
    parameters = inspect.signature(operator(name)).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    return [name for name in names if name not in ("out", "name")]


def run(case: Case) -> Any:
    mx.random.seed(0)
    function = functools.partial(operator(case.op), **case.attributes)
    try:
        return evaluate(case, function, mx.nd, mx.autograd, differentiate="gradients" not in case.stated)
    except mx.MXNetError as error:
        sys.exit(f"MXNet cannot run {case.id}. State its result with expecting().\n{error}")


def record(family: str) -> None:
    cases = [case for case in FAMILIES[family] if case.is_recorded]
    if not cases:
        return
    recording.save(
        recording.FOLDER / f"{family}.npz",
        {
            "version": mx.__version__,
            "parameters": {case.op: parameter_names(case.op) for case in cases},
            "results": {case.id: run(case) for case in cases},
        },
    )
    print(f"Recorded {len(cases)} cases of {family} from MXNet {mx.__version__}.")


if __name__ == "__main__":
    register_softplus(mx)
    for family in sys.argv[1:] or FAMILIES:
        record(family)
