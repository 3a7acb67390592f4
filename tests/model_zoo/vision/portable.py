"""Models, and ways to observe them, that run alike on MXNet and on gluonlike (either is `mx` here)."""

import hashlib
import inspect
import json
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("recorded.json")

WIDTHS = ["0.25", "0.5", "0.75", "1.0"]
NAMES = [
    "alexnet",
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    "inceptionv3",
    *(f"mobilenet{version}{width}" for version in ("", "v2_") for width in WIDTHS),
    *(f"resnet{depth}_{version}" for version in ("v1", "v2", "v1b") for depth in (18, 34, 50, 101, 152)),
    *(f"resnet{depth}_v1{variant}" for variant in "cds" for depth in (50, 101, 152)),
    "squeezenet1.0",
    "squeezenet1.1",
    *(f"vgg{depth}{suffix}" for suffix in ("", "_bn") for depth in (11, 13, 16, 19)),
]

VARIANTS = {
    "alexnet, 7 classes": lambda zoo: zoo.alexnet(classes=7, prefix="mine_"),
    "densenet, small": lambda zoo: zoo.DenseNet(10, 3, [2, 1, 3, 1], bn_size=2, dropout=0.2, classes=7),
    "inception, 7 classes": lambda zoo: zoo.inception_v3(classes=7),
    "mobilenet, odd width": lambda zoo: zoo.get_mobilenet(0.35, classes=7),
    "mobilenet v2, wide": lambda zoo: zoo.get_mobilenet_v2(1.3, classes=7),
    "resnet v1, thumbnail": lambda zoo: zoo.ResNetV1(zoo.BottleneckV1, [2, 1], [8, 16, 32], 7, True),
    "resnet v2, thumbnail": lambda zoo: zoo.ResNetV2(zoo.BottleneckV2, [2, 1], [8, 16, 32], 7, True),
    "resnet v1, basic block": lambda zoo: zoo.BasicBlockV1(8, 2, True),
    "resnet v1, bottleneck": lambda zoo: zoo.BottleneckV1(8, 2, True),
    "resnet v2, basic block": lambda zoo: zoo.BasicBlockV2(8, 2, True),
    "resnet v2, bottleneck": lambda zoo: zoo.BottleneckV2(8, 2, True),
    "resnet v1b, dilated": lambda zoo: zoo.resnet18_v1b(
        classes=7, dilated=True, avg_down=True, norm_kwargs={"epsilon": 0.1}, use_global_stats=True
    ),
    "resnet v1b, deep stem": lambda zoo: zoo.ResNetV1b(
        zoo.BottleneckV1b,
        [1, 1, 2, 1],
        classes=7,
        last_gamma=True,
        deep_stem=True,
        stem_width=12,
        avg_down=True,
        final_drop=0.3,
    ),
    "resnet v1b, dilated bottlenecks": lambda zoo: zoo.ResNetV1b(
        zoo.BottleneckV1b, [1, 1, 2, 2], classes=7, dilated=True, name_prefix="mine_"
    ),
    "squeezenet, 7 classes": lambda zoo: zoo.SqueezeNet("1.1", classes=7),
    "vgg, small": lambda zoo: zoo.VGG([1, 2, 1, 1], [4, 8, 8, 4], classes=7, batch_norm=True),
}
"""Models with other options than the default ones."""

CASES = [*NAMES, *VARIANTS]


def build(mx, zoo, case):
    """The model, named as if it were the first in its process."""
    with mx.name.NameManager():
        return VARIANTS[case](zoo) if case in VARIANTS else zoo.get_model(case)


def usual_size(case):
    return 299 if case.startswith("inception") else 224


def small_size(case):
    """An image size that saves time and memory, where the model allows one."""
    if case.startswith(("densenet", "inception", "squeezenet")):
        return usual_size(case)
    return 99 if case.startswith("alexnet") else 67


def digests(mx, net, size):
    """Hashes of everything about a new model that checkpoints, training and feature extraction rely on."""
    with mx.name.NameManager():
        internals = net(mx.sym.var("data")).get_internals()
    _, shapes, _ = internals.infer_shape(data=(1, 3, size, size))
    parameters = net.collect_params()
    facts = {
        "keys": [(key, parameter.name) for key, parameter in net._collect_params_with_prefix().items()],
        "parameters": [(name, each.shape, each.grad_req, _rule(each)) for name, each in parameters.items()],
        "nodes": internals.list_outputs(),
        "shapes": shapes,
    }
    return {kind: hashlib.sha256(json.dumps(each).encode()).hexdigest()[:12] for kind, each in facts.items()}


def _rule(parameter):
    return json.loads(parameter.init.dumps()) if hasattr(parameter.init, "dumps") else parameter.init


def images(size):
    """Two images that differ in colour and texture, which global pooling cannot average away."""
    random = np.random.RandomState(0)
    noise = random.standard_normal((2, 3, size, size)) * np.reshape([0.3, 1.0], (2, 1, 1, 1))
    waves = np.sin(np.arange(size) * random.uniform(0.05, 0.5, (2, 3, 1, 1)))
    return (noise + waves + random.standard_normal((2, 3, 1, 1))).astype("float32")


def fill(mx, net, size):
    """Give every parameter seeded values of a scale that carries the signal through the network."""
    graph = net(mx.sym.var("data"))
    argument_shapes, _, state_shapes = graph.infer_shape(data=(1, 3, size, size))
    names, shapes = graph.list_arguments() + graph.list_auxiliary_states(), argument_shapes + state_shapes
    shape_of = dict(zip(names, shapes, strict=True))
    random = np.random.RandomState(1)
    for name, parameter in net.collect_params().items():
        parameter.shape, parameter.grad_req = shape_of[name], "null"
        parameter.initialize(mx.init.Zero())
        parameter.set_data(mx.nd.array(_values(random, name, shape_of[name])))


def _values(random, name, shape):
    values = random.randint(-127, 128, shape, dtype="int8").astype("float32") / 127
    if name.endswith("weight"):
        values *= (6 / np.prod(shape[1:])) ** 0.5
        return values
    return 1 + 0.3 * values if name.endswith(("gamma", "running_var")) else 0.1 * values


def sampled_outputs(mx, net, size):
    """At most 16 of the outputs for each image, from seeded weights and a hybridized call."""
    fill(mx, net, size)
    net.hybridize()
    outputs = net(mx.nd.array(images(size))).asnumpy().reshape(2, -1)
    return outputs[:, :: outputs.shape[1] // 16 + 1]


def relative_error(actual, expected):
    return float(np.abs(np.subtract(actual, expected)).max() / np.abs(expected).max())


def signature(function):
    """The arguments as text, less the defaults that differ between machines or libraries."""
    return [
        name if name in ("root", "norm_layer") else str(argument.replace(annotation=argument.empty))
        for name, argument in inspect.signature(function).parameters.items()
    ]
