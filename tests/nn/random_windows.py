"""Seeded random convolution and pooling layers. They need only NumPy, so PyTorch's script can load them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("recorded") / "random-windows.npz"

CHANNELS = 1, 2, 3, 4, 15, 16, 17, 63, 64, 65, 70
LAYOUTS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


@dataclass(frozen=True)
class Setting:
    """A layer of `nn` with its options. Shapes are channels-first, whatever the layout."""

    seed: int
    layer: str
    options: dict
    shapes: dict

    @property
    def id(self):
        return f"{self.seed}-{self.layer}-{self.options['layout']}"

    def arrays(self):
        """The data and the parameters, by name."""
        random = np.random.RandomState([self.seed, 1])
        return {name: random.standard_normal(shape).astype("float32") for name, shape in self.shapes.items()}

    def head_gradient(self, shape):
        return np.random.RandomState([self.seed, 2]).standard_normal(shape).astype("float32")

    def summary(self, array):
        """The norm and three random projections. An error in any element moves each projection."""
        directions = np.random.RandomState([self.seed, 3]).standard_normal((3, array.size))
        elements = array.astype("float64").ravel()
        return np.array([np.linalg.norm(elements), *(directions * elements).sum(1)])


def choose(random, choices):
    return choices[random.randint(len(choices))]


def draw_sizes(random, least, beyond):
    """One number per axis, from `least` up to but not including that axis's entry of `beyond`."""
    return tuple(int(random.randint(least, bound)) for bound in beyond)


def draw_channels(random):
    """Input channels, output channels and groups."""
    match choose(random, ["dense", "dense", "grouped", "depthwise", "multiplied"]):
        case "dense":
            return choose(random, CHANNELS), choose(random, CHANNELS), 1
        case "grouped":
            groups, sizes = choose(random, [2, 3, 4]), [1, 3, 8, 16, 17]
            return groups * choose(random, sizes), groups * choose(random, sizes), groups
        case kind:
            groups = choose(random, CHANNELS)
            return groups, groups * (1 if kind == "depthwise" else choose(random, [2, 3])), groups


def draw_space(random, least):
    """Spatial sizes of at least `least`, with few pixels in all."""
    spread = {1: 40, 2: 12, 3: 4}[len(least)]
    return tuple(max(1, int(size)) + int(random.randint(spread)) for size in least)


def convolution(seed, is_transposed):
    random = np.random.RandomState(seed)
    rank = choose(random, [1, 2, 2, 2, 3])
    in_channels, channels, groups = draw_channels(random)
    kernel = draw_sizes(random, 1, [{1: 8, 2: 6, 3: 4}[rank]] * rank)
    if random.rand() < 0.3:
        kernel = (choose(random, [1, 3]),) * rank
    strides = draw_sizes(random, 1, [choose(random, [2, 3, 4])] * rank)
    dilation = draw_sizes(random, 1, [choose(random, [2, 2, 4])] * rank)
    padding = draw_sizes(random, 0, [choose(random, [1, 2, 4])] * rank)
    options = {
        "channels": channels,
        "kernel_size": kernel,
        "strides": strides,
        "padding": padding,
        "dilation": dilation,
        "groups": groups,
        "use_bias": random.rand() < 0.5,
        "layout": choose(random, LAYOUTS[rank]),
    }
    slack = np.multiply(dilation, np.subtract(kernel, 1)) - np.multiply(2, padding)
    if is_transposed:
        options["output_padding"] = draw_sizes(random, 0, strides)
        least, weight = 1 - slack // strides, (in_channels, channels // groups, *kernel)
    else:
        least, weight = 1 + slack, (channels, in_channels // groups, *kernel)
    shapes = {"data": (choose(random, [1, 2, 3]), in_channels, *draw_space(random, least)), "weight": weight}
    if options["use_bias"]:
        shapes["bias"] = (channels,)
    return Setting(seed, f"Conv{rank}D{'Transpose' if is_transposed else ''}", options, shapes)


def pooling(seed, kind):
    random = np.random.RandomState(seed)
    rank = choose(random, [1, 2, 2, 3])
    size = draw_sizes(random, 1, [5] * rank)
    padding = draw_sizes(random, 0, [width // 2 + 1 for width in size])
    # With longer strides a last window could start beyond the image. MXNet keeps it and PyTorch does not.
    strides = draw_sizes(random, 1, np.subtract(size, padding) + 1)
    options = {
        "pool_size": size,
        "strides": strides,
        "padding": padding,
        "ceil_mode": random.rand() < 0.5,
        "layout": choose(random, LAYOUTS[rank]),
    }
    if kind == "Avg":
        options["count_include_pad"] = random.rand() < 0.5
    data = choose(random, [1, 2, 3]), choose(random, CHANNELS), *draw_space(random, size)
    return Setting(seed, f"{kind}Pool{rank}D", options, {"data": data})


SETTINGS = [
    *(convolution(seed, is_transposed=seed % 2 == 1) for seed in range(160)),
    *(pooling(seed, ["Max", "Avg"][seed % 2]) for seed in range(160, 200)),
]
