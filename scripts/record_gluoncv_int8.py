"""Record MXNet's results for GluonCV's six int8 graphs, and those of the float operators that they stand for.

Run it from the repository's root with a Python that has MXNet 1.9.1, on the folder that holds the graphs:

    python -m scripts.record_gluoncv_int8 .venv-downstream/lib/*/site-packages/gluoncv/model_zoo/quantized
"""

import json
import sys
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from tests.downstream import int8_graphs

FILL = 0.9
SUMMAND_FILL = 0.24
"""Where MXNet adds int8 values to get uint8 ones, it cuts the sum off at half of the range."""


def peak_of(node: Any) -> float:
    return max(abs(float(node["attrs"][f"{end}_calib_range"])) for end in ("min", "max"))


def apply(node: Any, inputs: list[Any]) -> Any:
    name = node["op"].replace("_contrib_quantized_pooling", "Pooling")
    options = {key: text for key, text in node.get("attrs", {}).items() if not key.startswith("__")}
    return getattr(mx.nd, name)(*inputs, **options)


def fitted_convolution(node: Any, inputs: list[Any], target: float) -> tuple[Any, float]:
    """The node's result in float, and the gain that takes the layer's own part of it to `target`."""
    pending, result, gain = list(inputs[1:]), inputs[0], None
    steps = [step for step in node["subgraphs"][0]["nodes"] if step["op"] != "null"]
    for step in steps:
        result = apply(step, [result, *(pending.pop(0) for _ in step["inputs"][1:])])
        if step is steps["with_bn" in node["attrs"]]:
            largest = result.max() if "with_relu" in node["attrs"] else result.abs().max()
            gain = float(np.float32(target / largest.asscalar()))
            result = result * gain
    assert gain is not None
    return result.clip(-peak_of(node), peak_of(node)), gain


def fit(path: Path, arrays: dict[str, Any]) -> tuple[dict[str, float], list[Any]]:
    """The gains, and the float results with them."""
    nodes, wanted = json.loads(path.read_text())["nodes"], int8_graphs.compared_nodes(path)
    sums = {node["inputs"][-5][0]: node for node in nodes if "with_sum" in node.get("attrs", {})}
    gains: dict[str, float] = {}
    results: dict[int, Any] = {}

    def result_of(position: int) -> Any:
        if position not in results:
            results[position] = compute(position, nodes[position])
        return results[position]

    def compute(position: int, node: Any) -> Any:
        if node["op"] == "null":
            return mx.nd.array(arrays[node["name"]])
        inputs = [result_of(source) for source, output, _ in node["inputs"] if output == 0]
        if node["op"] in ("_contrib_quantize_v2", "_contrib_dequantize"):
            return inputs[0]
        if node["op"] != "_sg_mkldnn_conv":
            return apply(node, inputs)
        target = peak_of(node) * (SUMMAND_FILL if "with_sum" in node["attrs"] else FILL)
        if position in sums and float(node["attrs"]["min_calib_range"]) < 0:
            target = min(target, peak_of(sums[position]) * SUMMAND_FILL)
        result, gain = fitted_convolution(node, inputs, target)
        scaled = ("gamma", "beta") if "with_bn" in node["attrs"] else ("weight", "bias")
        names = (nodes[source]["name"] for source, *_ in node["inputs"] if nodes[source]["op"] == "null")
        gains.update({name: gain for name in names if name.endswith(scaled)})
        return result

    return gains, [result_of(at).asnumpy() for at, node in enumerate(nodes) if node["name"] in wanted]


def record(folder: Path, name: str, small: bool) -> dict[str, Any]:
    path, image = folder / f"{name}_int8-symbol.json", int8_graphs.image(name, small)
    symbol = mx.sym.load(str(path))
    gains, in_float = fit(path, int8_graphs.parameters(symbol, name, {}) | {"data": image})
    given = int8_graphs.parameters(symbol, name, gains) | {"data": image}
    arrays = {key: mx.nd.array(values) for key, values in given.items()}
    compared = [symbol.get_internals()[f"{node}_output"] for node in int8_graphs.compared_nodes(path)]
    outputs = mx.sym.Group(compared).bind(mx.cpu(), arrays, aux_states=arrays).forward()
    results = [output.asnumpy() for output in outputs]
    mxnet, floats = (np.stack([int8_graphs.sampled(x) for x in xs]) for xs in (results, in_float))
    errors = np.linalg.norm(mxnet - floats, axis=1) / np.linalg.norm(floats, axis=1)
    print(f"{name}: MXNet is {', '.join(f'{error:.1%}' for error in errors)} from the float operators")
    return {"gains": json.dumps(gains), "mxnet": mxnet, "float": floats}


def record_all(folder: Path, small: bool) -> None:
    records = {name: record(folder, name, small) for name in int8_graphs.SIDES}
    arrays = {f"{name}/{key}": x for name in records for key, x in records[name].items()}
    np.savez_compressed(int8_graphs.record_path(small), **arrays)


if __name__ == "__main__":
    sys.setrecursionlimit(10_000)
    for is_small in False, True:
        record_all(Path(sys.argv[1]), is_small)
