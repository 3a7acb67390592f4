"""gluonlike's half of `scripts.record_vision verify`: check one model against the files in a folder."""

import json
import sys
from pathlib import Path

import numpy as np

import gluonlike as mx
from gluonlike.model_zoo import vision
from tests.model_zoo.vision import portable

TOLERANCE = 1e-3
"""Relative to the largest output. Deep networks with random weights amplify rounding errors."""


def verify(name: str, folder: Path) -> bool:
    images, expected = (
        mx.nd.array(portable.images(portable.usual_size(name))),
        np.load(folder / "outputs.npy"),
    )
    errors = {}
    for mode, file in ("eager", "saved.params"), ("hybridized", "exported-0000.params"):
        net = portable.build(mx, vision, name)
        net.load_parameters(folder / file)
        net.hybridize(mode == "hybridized")
        errors[mode] = portable.relative_error(net(images).asnumpy(), expected)
    net.export(folder / "ours")
    same_graph = wiring(folder / "ours-symbol.json") == wiring(folder / "exported-symbol.json")
    report = ", ".join(f"{mode} error {error:.1e}" for mode, error in errors.items())
    print(f"{name}: {report}, exported graph {'is the same' if same_graph else 'DIFFERS'}")
    return same_graph and all(error < TOLERANCE for error in errors.values())


def wiring(file: Path) -> list[tuple[str, list[str]]]:
    """The name of each node, and the names of its inputs."""
    nodes = json.loads(file.read_text())["nodes"]
    return [(node["name"], [nodes[index]["name"] for index, *_ in node["inputs"]]) for node in nodes]


if __name__ == "__main__":
    sys.exit(0 if verify(sys.argv[1], Path(sys.argv[2])) else 1)
