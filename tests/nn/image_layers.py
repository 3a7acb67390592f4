"""Layers for images, seen through the API that MXNet shares. `scripts/record_image_layers.py` runs this."""

import json
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("recorded") / "image-layers.json"

LINE, IMAGE, VOLUME = (1, 2, 5), (1, 2, 4, 3), (1, 2, 2, 3, 2)

# Arguments go by position, so their order is checked too.
LAYERS = [
    ("Conv1DTranspose", (2, 3, 2, 1, 1, 1, 2, "NCW", "relu", False, None, "zeros", 2), LINE),
    (
        "Conv2DTranspose",
        (1, (2, 3), (1, 2), (0, 1), (0, 1), 1, 1, "NCHW", None, True, None, "ones", 2),
        IMAGE,
    ),
    ("MaxPool1D", (3, 2, 1, "NCW", True), LINE),
    ("MaxPool2D", ((3, 2), None, 0, "NHWC", True), (1, 4, 3, 2)),
    ("MaxPool3D", (2, None, 0, True, "NCDHW"), VOLUME),
    ("AvgPool1D", (3, 2, 1, "NCW", True, False), LINE),
    ("AvgPool2D", (3, 2, 1, True, "NCHW", False), IMAGE),
    ("AvgPool3D", (2, 2, (0, 1, 0), True, "NCDHW", True), VOLUME),
    *(
        (f"{kind}Pool{len(shape) - 2}D", (), shape)
        for kind in ("Max", "Avg", "GlobalMax", "GlobalAvg")
        for shape in (LINE, IMAGE, VOLUME)
    ),
    ("GlobalAvgPool2D", ("NHWC",), IMAGE),
    ("InstanceNorm", (), LINE),
    ("InstanceNorm", (-1, 0.1, False, True), IMAGE),
    ("GroupNorm", (2, 0.1, True, False), (2, 4, 2)),
    ("PReLU", (), LINE),
    ("PReLU", ("ones", 2), LINE),
    ("ELU", (0.5,), LINE),
    ("SELU", (), LINE),
    ("GELU", (), LINE),
    ("Swish", (2.0,), LINE),
    ("ReflectionPad2D", (2,), (1, 1, 3, 3)),
    ("ReflectionPad2D", ((0, 0, 0, 0, 1, 0, 0, 2),), (1, 1, 2, 3)),
    ("PixelShuffle1D", (3,), (1, 6, 2)),
    ("PixelShuffle2D", ((2, 3),), (1, 12, 2, 2)),
    ("PixelShuffle3D", ((2, 3, 2),), (1, 24, 1, 2, 2)),
    ("SyncBatchNorm", (2, 1, 0.5, 0.1, False), IMAGE),
    ("DeformableConvolution", (3, 2, 1, 0, 1, 1, 1, "NCHW", False), IMAGE),
    ("ModulatedDeformableConvolution", (2, (2, 1), 1, (1, 0), 1, 1, 2, "NCHW", True, 2, "tanh"), IMAGE),
    ("Identity", (), LINE),
    ("Concurrent", (), LINE),
    ("HybridConcurrent", (1,), LINE),
]


def label(name, arguments):
    return f"{name}{arguments}".replace(" ", "")


def build(mx, name, arguments):
    nn = mx.gluon.nn
    with mx.name.NameManager():
        homes = nn, mx.gluon.contrib.nn, mx.gluon.contrib.cnn
        layer = next(getattr(home, name) for home in homes if hasattr(home, name))(*arguments)
    if "Concurrent" in name:
        with layer.name_scope():
            layer.add(mx.gluon.contrib.nn.Identity(), nn.Activation("tanh"))
    return layer


def observe(mx, layer, shape):
    """What a user can see of a layer: its text, names, graph, result and gradients."""
    random, seen = np.random.RandomState(0), {"repr": " ".join(repr(layer).split()), "prefix": layer.prefix}
    data = mx.nd.array(random.standard_normal(shape))
    layer.initialize()
    initial = layer(data).asnumpy().ravel().tolist()
    seen["initial"] = [] if "Conv" in type(layer).__name__ else initial  # Their weights are random.
    parameters = list(layer.collect_params().values())
    seen["parameters"] = [[each.name, list(each.shape), each.grad_req] for each in parameters]
    for parameter in parameters:
        parameter.set_data(mx.nd.array(random.standard_normal(parameter.shape)))
    data.attach_grad()
    with mx.autograd.record():
        result = layer(data)
        weighted = result * mx.nd.array(random.standard_normal(result.shape))
    gradients = []
    if "Modulated" not in type(layer).__name__:  # MXNet has its gradient only on GPUs.
        weighted.backward()
        gradients = [data.grad, *(each.grad() for each in parameters if each.grad_req != "null")]
    seen["shape"] = list(result.shape)
    seen["values"] = [value for array in (result, *gradients) for value in array.asnumpy().ravel().tolist()]
    return seen


def node_names(mx, layer):
    if not isinstance(layer, mx.gluon.HybridBlock):
        return []
    return [node["name"] for node in json.loads(layer(mx.sym.var("data")).tojson())["nodes"]]
