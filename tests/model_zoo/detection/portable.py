"""Seeded inputs that gluonlike's tests and the recording of GluonCV share."""

import zlib
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("gluoncv.npz")


def weights(key, shape):
    """Values of a scale that carries the signal through ResNet-50 and leaves the scores apart."""
    random = np.random.RandomState(zlib.crc32(key.encode()))
    values = random.randint(-127, 128, shape, dtype="int8").astype("float32") / 127
    if key.endswith("weight"):
        gain = 0.02 if "predictor" in key else 4
        return values * np.float32((gain / np.prod(shape[1:])) ** 0.5)
    return 1 + 0.3 * values if key.endswith(("gamma", "var")) else 0.1 * values


def images():
    """Oblong, so that rows and columns cannot be mixed up unseen."""
    return np.random.RandomState(0).standard_normal((2, 3, 70, 100)).astype("float32")


def labels():
    """For `images`: three objects, and one."""
    first = [[3, 5, 58, 52, 4], [41, 12, 97, 66, 0], [72, 3, 84, 17, 19]]
    return np.array([first, [[9, 2, 93, 67, 7], [-1] * 5, [-1] * 5]], "float32")


def scenes():
    """Labels with difficult objects, and detections that miss, repeat and mistake them."""
    random = np.random.RandomState(0)
    starts = random.uniform(0, 40, (20, 5, 2))
    boxes = np.concatenate([starts, starts + random.uniform(6, 25, starts.shape)], 2)
    classes, is_difficult = random.randint(-1, 4, (20, 5, 1)), random.rand(20, 5, 1) < 0.2
    found = np.tile(boxes, (1, 3, 1)) + random.uniform(-3, 3, (20, 15, 4))
    guesses = np.where(
        random.rand(20, 15, 1) < 0.7, np.tile(classes, (1, 3, 1)), random.randint(5, size=(20, 15, 1))
    )
    return np.concatenate([boxes, classes, is_difficult], 2), (guesses, random.rand(20, 15, 1), found)
