"""The variables that stand for the inputs an operator was not given."""

from collections.abc import Mapping

from gluonlike.core.graph import Node
from gluonlike.core.op import Op

HINT_KEYS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage", "profiler_scope")
"""Annotations that users and old files spell without the double underscores."""

_ZERO, _ONE = '["zero", {}]', '["one", {}]'
_INITIALIZERS = {"gamma": _ONE, "beta": _ZERO, "moving_mean": _ZERO, "moving_var": _ONE, "moving_avg": _ZERO}
_SLOPE = '["Constant", {"value": 0.25}]'


def annotation_key(key: str) -> str:
    return f"__{key}__" if key in HINT_KEYS else key


def default_annotations(op: Op, input_name: str) -> dict[str, str]:
    """The initializer that `op` asks for in a variable at this input, if any."""
    if (op.name, input_name) == ("UpSampling", "weight"):
        return {"__init__": '["bilinear", {}]'}
    if input_name not in _INITIALIZERS:
        return {}
    return {"__init__": _SLOPE if op.name == "LeakyReLU" else _INITIALIZERS[input_name]}


def implicit_variable(op: Op, node_name: str, input_name: str, annotations: Mapping[str, str]) -> Node:
    """`<node>_<input>`, which inherits the node's annotations."""
    inherited = {**default_annotations(op, input_name), **annotations}
    return Node(None, name=f"{node_name}_{input_name}", annotations=inherited)
