"""The cases and the seeded arrays that scripts/record_timm.py and the tests share."""

import zlib
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("timm.json.gz")

_RESNETS = {"resnet{}_v1b": ("resnet{}", [18, 34, 50, 101, 152]), "resnet{}_v1": ("resnet{}", [18, 34])}
_RESNETS |= {f"resnet{{}}_v1{variant}": (f"resnet{{}}{variant}", [50, 101, 152]) for variant in "cds"}
ARCHITECTURES = {
    **{ours.format(n): theirs.format(n) for ours, (theirs, depths) in _RESNETS.items() for n in depths},
    **{f"densenet{depth}": f"densenet{depth}" for depth in (121, 161, 169, 201)},
    **{f"vgg{depth}{end}": f"vgg{depth}{end}" for depth in (11, 13, 16, 19) for end in ("", "_bn")},
    "inceptionv3": "inception_v3",
}
"""timm's name for each model of the zoo that it shares."""

NARROW_VGG = "vgg_narrow"
"""Spares the usual tests the half gigabyte of a real one. It has these `layers` and `filters`."""
NARROW_STAGES = [1, 2, 1, 1, 2], [4, 8, 8, 8, 4]

# Drawing every weight would take seconds. The length is a prime, so that no two filters are the same.
_POOL = np.random.RandomState(0).uniform(-1, 1, 100_003).astype(np.float32)


def state_dict(shapes):
    """Values under timm's keys, of a scale that carries the signal through the network."""
    return {key: _values(key, shape) for key, shape in shapes.items()}


def _values(key, shape):
    if key.endswith("num_batches_tracked"):
        return np.array(7, np.int64)
    values = np.resize(np.roll(_POOL, zlib.crc32(key.encode()) % len(_POOL)), shape)
    if len(shape) > 1:
        return values * np.float32((6 / np.prod(shape[1:])) ** 0.5)
    return 1 + 0.3 * values if key.endswith(("weight", "running_var")) else 0.1 * values


def side(model):
    """Odd where the model allows, so that the rounding of strides and pooling shows."""
    return 67 if model.startswith("resnet") else 299 if model == "inceptionv3" else 224


def sample(logits):
    return logits[:, ::64]


def photo():
    """Noise, on which every way of resizing gives other pixels."""
    return np.random.RandomState(0).randint(0, 256, (375, 500, 3), dtype=np.uint8)


def sample_pixels(pixels):
    return pixels[:, 5::70, 3::70].ravel()
