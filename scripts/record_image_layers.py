"""Record what real MXNet does with the layers of tests/nn/image_layers.py.

Run it after changing those, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_image_layers.py
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

# MXNet's oneDNN paths refuse some layouts.
os.environ["MXNET_MKLDNN_ENABLED"] = "0"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx

from tests.nn.image_layers import LAYERS, RECORDING, build, label, node_names, observe


def record(name: str, arguments: tuple[Any, ...], shape: tuple[int, ...]) -> dict[str, Any]:
    seen = observe(mx, build(mx, name, arguments), shape)
    for key in "initial", "values":
        seen[key] = [round(value, 6) for value in seen[key]]
    return seen | {"nodes": node_names(mx, build(mx, name, arguments))}


def main() -> None:
    RECORDING.write_text(json.dumps({label(*row[:2]): record(*row) for row in LAYERS}) + "\n")
    print(f"Recorded {len(LAYERS)} layers from MXNet {mx.__version__} in {RECORDING}.")


if __name__ == "__main__":
    main()
