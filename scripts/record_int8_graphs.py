"""Record small graphs that MXNet quantized, with their parameters and its results, in int8 and in float.

Run it from the repository's root with a Python that has MXNet 1.9.1:

    python -m scripts.record_int8_graphs

Without VNNI, oneDNN adds each pair of byte products in 16 bits, which saturate. So every second input
channel gets small weights. The printed errors show how far MXNet then is from its own float model.
"""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from mxnet.contrib import quantization
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision

FOLDER = Path(__file__).parents[1] / "tests" / "quantization" / "recorded"
IMAGES = np.random.RandomState(0).normal(size=(4, 3, 12, 12)).astype(np.float32)
LOUD = 4
"""A factor that takes the images far beyond the calibrated ranges."""


def resnet() -> Any:
    return vision.ResNetV1(vision.BasicBlockV1, [1, 1], [8, 8, 16], classes=10, thumbnail=True, prefix="net_")


def chain() -> Any:
    """Without its fusions, MXNet's int8 convolution takes no negative data."""
    network = nn.HybridSequential(prefix="net_")
    with network.name_scope():
        network.add(nn.Activation("relu"), nn.Conv2D(8, 3, activation="relu"))
        network.add(nn.Conv2D(8, 3, strides=2, use_bias=False), nn.MaxPool2D(), nn.Flatten(), nn.Dense(10))
    return network


class Branches(nn.HybridBlock):
    """Each operator that MXNet quantizes in an image model, and each fusion."""

    def __init__(self) -> None:
        super().__init__(prefix="net_")
        with self.name_scope():
            self.stem, self.norm = nn.Conv2D(8, 3, padding=1, use_bias=False), nn.BatchNorm(scale=False)
            self.depthwise, self.own = nn.Conv2D(8, 3, padding=1, groups=8), nn.Conv2D(8, 1)
            self.left, self.right, self.last = nn.Conv2D(8, 1), nn.Conv2D(8, 1), nn.Conv2D(8, 1)
            self.lone_norm = nn.BatchNorm()
            self.hidden, self.scores = nn.Dense(16, activation="relu"), nn.Dense(10, use_bias=False)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = F.Pooling(F.Activation(self.norm(self.stem(x)), "relu"), kernel=(2, 2), stride=(2, 2))
        x = F.clip(self.depthwise(x), 0, 1.5)
        left, right = self.left(x), self.right(x)
        x = F.Activation(self.lone_norm(F.concat(left, x)) + F.concat(right, left), "relu")
        x = F.LeakyReLU(self.last(x))
        x = F.Pooling(x + self.own(x), kernel=(2, 2), stride=(2, 2), pool_type="avg")
        return self.scores(self.hidden(F.flatten(x)))


class Lookup(nn.HybridBlock):
    def __init__(self) -> None:
        super().__init__(prefix="net_")
        with self.name_scope():
            self.left, self.right, self.scores = nn.Embedding(9, 8), nn.Embedding(9, 8), nn.Dense(10)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        ids = F.argmax(F.reshape(x, (0, -1, 9)), axis=2).slice_axis(axis=1, begin=0, end=4)
        return self.scores(self.left(ids) * self.right(ids))


def seeded(make: Callable[[], Any]) -> Any:
    network, random = make(), np.random.RandomState(1)
    network.initialize()
    network.hybridize()
    network(mx.nd.array(IMAGES))
    for name, parameter in network.collect_params().items():
        if name.endswith("weight"):
            values = random.normal(0, (2 / np.prod(parameter.shape[1:])) ** 0.5, parameter.shape)
            if values.shape[1] > 1:
                values[:, 1::2] *= 0.05  # oneDNN pairs neighbouring channels.
        elif name.endswith(("gamma", "var")):
            values = random.uniform(0.5, 1.5, parameter.shape)
        else:
            values = random.normal(0, 0.2, parameter.shape)
        if name.endswith("gamma"):
            values[0] *= -1
        parameter.set_data(mx.nd.array(values))
    return network


def batches(headroom: float = 1) -> Any:
    return mx.io.NDArrayIter(IMAGES * headroom, batch_size=len(IMAGES))


def by_quantize_net(headroom: float = 1, **options: Any) -> Callable[[Any, str], None]:
    def export(network: Any, prefix: str) -> None:
        quantized = quantization.quantize_net_v2(
            network, calib_data=batches(headroom), logger=logging, **options
        )
        quantized.hybridize()
        quantized(mx.nd.array(IMAGES))
        quantized.export(prefix)

    return export


def by_quantize_model(network: Any, prefix: str) -> None:
    """Without the fusions, as for a GPU."""
    network.export(prefix)
    options: dict[str, Any] = {
        "calib_mode": "naive",
        "quantized_dtype": "auto",
        "quantize_mode": "full",
        "label_names": None,
    }
    options["excluded_op_names"] = ["Activation"]
    checkpoint = mx.model.load_checkpoint(prefix, 0)
    mx.model.save_checkpoint(
        prefix, 0, *quantization.quantize_model(*checkpoint, calib_data=batches(), **options)
    )


def without_running(network: Any, prefix: str) -> None:
    """Uncalibrated and channel-wise. `export` needs a call first, and on this graph MXNet crashes."""
    quantized = quantization.quantize_net_v2(
        network, quantize_granularity="channel-wise", calib_data=batches(), logger=logging
    )
    symbol = quantized._cached_graph[1]
    arrays = {name: parameter.data() for name, parameter in quantized.collect_params().items()}
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    mx.model.save_checkpoint(prefix, 0, symbol, arrays, states)


def only_fused(network: Any, prefix: str) -> None:
    network.export(prefix)
    symbol, *parameters = mx.model.load_checkpoint(prefix, 0)
    mx.model.save_checkpoint(prefix, 0, symbol.get_backend_symbol("MKLDNN"), *parameters)


CASES = {
    # Where MXNet adds int8 values to get uint8 ones, it cuts the sum off at half of the range.
    "resnet_cut_off": (resnet, by_quantize_net(calib_mode="naive")),
    "resnet": (resnet, by_quantize_net(2.2, calib_mode="naive")),
    "resnet_channel_wise": (
        resnet,
        by_quantize_net(2.2, calib_mode="naive", quantize_granularity="channel-wise"),
    ),
    "resnet_uncalibrated": (resnet, by_quantize_net(calib_mode="none")),
    "resnet_uncalibrated_channel_wise": (resnet, without_running),
    "unfused": (chain, by_quantize_model),
    "branches": (Branches, by_quantize_net(calib_mode="naive")),
    "branches_float": (Branches, only_fused),
    "lookup": (Lookup, by_quantize_net(calib_mode="naive")),
}


def record(name: str) -> None:
    make, export = CASES[name]
    network, inputs = seeded(make), {"": mx.nd.array(IMAGES), "_loud": mx.nd.array(IMAGES * LOUD)}
    results = {f"float{suffix}": network(images).asnumpy() for suffix, images in inputs.items()}
    export(network, str(FOLDER / name))
    graph = FOLDER / f"{name}-symbol.json"
    graph.write_text(json.dumps(json.loads(graph.read_text()), separators=(",", ":")) + "\n")
    symbol, arguments, states = mx.model.load_checkpoint(str(FOLDER / name), 0)
    if export is not without_running:
        for suffix, images in inputs.items():
            executor = symbol.bind(mx.cpu(), {"data": images, **arguments}, aux_states=states)
            results[f"mxnet{suffix}"] = executor.forward()[0].asnumpy()
        error = np.linalg.norm(results["mxnet"] - results["float"]) / np.linalg.norm(results["float"])
        print(f"{name}: MXNet is {error:.1%} from its float model")
    names = {"arguments": symbol.list_arguments(), "states": symbol.list_auxiliary_states()}
    np.savez_compressed(
        FOLDER / f"{name}.npz", data=IMAGES, outputs=symbol.list_outputs(), **names, **results
    )


if __name__ == "__main__":
    os.environ["MXNET_SUBGRAPH_BACKEND"] = (
        "NONE"  # Or binding fuses away the layers that are to be calibrated.
    )
    for case in CASES:
        record(case)
