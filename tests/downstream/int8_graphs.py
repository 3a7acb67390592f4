"""Seeded parameters and inputs for GluonCV's int8 graphs, the same under gluonlike and under MXNet."""

import json
import zlib
from pathlib import Path

import numpy as np

SIDES = {
    "mobilenet1.0": 224,
    "resnet50_v1": 224,
    "ssd_300_vgg16_atrous_voc": 300,
    "ssd_512_mobilenet1.0_voc": 512,
    "ssd_512_resnet50_v1_voc": 512,
    "ssd_512_vgg16_atrous_voc": 512,
}
SMALL_SIDES = {name: 257 if "vgg" in name else 64 for name in SIDES} | {"mobilenet1.0": 224}
"""For the GPU's kernels, which run on the host. VGG's last layers take no less. MobileNet is cheap, and on a
small image the size of its error varies by more than the tests allow."""
SAMPLES = 1000


def record_path(small):
    return Path(__file__).parent / "recorded" / f"int8_graphs{'_small' * small}.npz"


def image(name, small=False):
    side = (SMALL_SIDES if small else SIDES)[name]
    return np.random.RandomState(0).normal(size=(1, 3, side, side)).astype(np.float32)


def drawn(name, shape):
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if name.endswith("weight"):
        values = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        # Without VNNI, oneDNN adds the products of neighbouring channels in 16 bits, which would saturate.
        values[:, 1::2] *= 0.05
        return values.astype(np.float32)
    is_offset = name.endswith(("bias", "beta", "mean"))
    return (random.normal(0, 0.05, shape) if is_offset else random.uniform(0.5, 1.5, shape)).astype(
        np.float32
    )


def parameters(symbol, name, gains):
    """`gains` are factors by name, which fit the activations into the graph's calibrated ranges."""
    arguments, _, states = symbol.infer_shape(data=image(name).shape)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    shapes = {key: shape for key, shape in zip(names, arguments + states, strict=True) if key != "data"}
    return {key: drawn(key, shape) * np.float32(gains.get(key, 1)) for key, shape in shapes.items()}


def compared_nodes(path):
    """A classifier's scores, or a detector's class and box predictions, before suppression reorders them."""
    nodes = json.loads(path.read_text())["nodes"]
    joins = [node for node in nodes if node["op"] == "Concat"]
    heads = [node for node in joins if all(nodes[source]["op"] == "Flatten" for source, *_ in node["inputs"])]
    return [node["name"] for node in heads or nodes[-1:]]


def sampled(values):
    return values.ravel()[np.linspace(0, values.size - 1, SAMPLES).astype(int)]
