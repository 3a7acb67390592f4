"""Record what real MXNet computes and saves for the cases in tests/rnn.

Run it after changing a case, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_rnn_mxnet.py
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx
import numpy as np

from tests.rnn import cell_cases, layer_cases, recording


def layers() -> dict[str, Any]:
    return {
        case.id: recording.digest(case.run(mx, case.build(mx), gradients=not case.projection))
        for case in layer_cases.CASES
        if case.mxnet_is_right
    }


def files() -> dict[str, Any]:
    contents = {}
    for case in layer_cases.SAVED_CASES:
        layer = case.build(mx, prefix="saved_")
        # Only inside another block does a layer put its zero states into the graph.
        net = layer if case.has_states else cell_cases.stack(mx.gluon.nn.HybridSequential(), layer)
        net.hybridize()
        case.run(mx, net, gradients=False)
        with tempfile.TemporaryDirectory() as folder:
            layer.save_parameters(f"{folder}/checkpoint.params")
            net.export(f"{folder}/export")
            for path in sorted(Path(folder).iterdir()):
                contents[f"{case.id}/{path.name}"] = np.fromfile(path, np.uint8)
    return contents


def cells() -> dict[str, Any]:
    results = {
        case.id: recording.digest(case.run(mx, cell_cases.build(mx, case.name))) for case in cell_cases.CASES
    }
    for name in cell_cases.NAMES:
        cell = cell_cases.build(mx, name)
        results[f"{name}/description"] = np.array(cell_cases.describe(cell))
        results[f"{name}/nodes"] = np.array(cell_cases.step_node_names(mx, cell))
    return results


if __name__ == "__main__":
    recording.save("mxnet_layers", layers())
    recording.save("mxnet_files", files())
    recording.save("mxnet_cells", cells())
