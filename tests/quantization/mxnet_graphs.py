"""Small graphs that MXNet quantized, and its results. `scripts/record_int8_graphs.py` records them."""

from pathlib import Path

import numpy as np

from gluonlike import nn

FOLDER = Path(__file__).parent / "recorded"
TRUSTED = ["resnet", "resnet_channel_wise", "resnet_uncalibrated", "branches", "lookup"]
"""Those that MXNet itself ran properly."""
TOLERANCE = 0.035
"""On those, MXNet is up to 2.5% from its own float model."""


def files(name):
    return FOLDER / f"{name}-symbol.json", FOLDER / f"{name}-0000.params"


def recorded(name):
    return dict(np.load(FOLDER / f"{name}.npz"))


def imported(name, ctx=None):
    symbol, parameters = files(name)
    return nn.SymbolBlock.imports(symbol, "data", parameters, ctx)


def distance(found, expected):
    return np.linalg.norm(found.asnumpy() - expected) / np.linalg.norm(expected)
