"""Lifting the limits on the number of boxes that an exported detector's graph has built in."""

import json
import weakref
from typing import Any

from gluonlike import nn, sym

_NMS = "_contrib_box_nms"
_LIMITS = {_NMS: ("valid_thresh", "topk"), "_contrib_MultiBoxDetection": ("threshold", "nms_topk")}
"""The attributes for the least score and the most proposals, by operator."""

_latest: weakref.WeakKeyDictionary[nn.SymbolBlock, tuple[float, nn.SymbolBlock]] = weakref.WeakKeyDictionary()


def uncapped(net: nn.SymbolBlock, least_score: float) -> nn.SymbolBlock:
    """A block with the parameters of `net`, in which every proposal above `least_score` competes."""
    if (known := _latest.get(net)) is None or known[0] != least_score:
        data = sym.var("data")
        outputs = net(data)
        graph = json.loads((outputs if isinstance(outputs, sym.Symbol) else sym.Group(outputs)).tojson())
        _lift_limits(graph["nodes"], least_score)
        block = nn.SymbolBlock(sym.load_json(json.dumps(graph)), data, net.collect_params())
        _latest[net] = known = least_score, block
    return known[1]


def _lift_limits(nodes: list[dict[str, Any]], least_score: float) -> None:
    for node in nodes:
        attributes = node.setdefault("attrs", {})
        if node["op"] in _LIMITS:
            score, count = _LIMITS[node["op"]]
            attributes |= {score: repr(least_score), count: "-1"}
        elif _keeps_the_best_rows(node) and nodes[node["inputs"][0][0]]["op"] == _NMS:
            node.update(op="_copy", attrs={})


def _keeps_the_best_rows(node: dict[str, Any]) -> bool:
    """Whether it cuts only the axis of the boxes, as GluonCV's detectors and `SSD` do."""
    attributes = node["attrs"]
    if node["op"] == "slice":
        return bool(attributes["begin"].replace(" ", "") == "(None,0)")
    return node["op"] == "slice_axis" and (attributes["axis"], attributes["begin"]) == ("1", "0")
