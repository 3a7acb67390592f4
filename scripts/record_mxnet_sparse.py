"""Record what real MXNet computes and saves for tests/array/sparse/scenarios.py.

Run it after changing a scenario, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_mxnet_sparse.py
"""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

# MXNet's default engine may save an array's header before it has computed the array.
os.environ["MXNET_ENGINE_TYPE"] = "NaiveEngine"
os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx
import numpy as np

from tests.array.sparse import scenarios


def written_by(save: Callable[[str], None]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/file")
        return np.fromfile(f"{folder}/file", np.uint8)


def main() -> None:
    recorded = {}
    for expression in scenarios.EXPRESSIONS:
        facts = scenarios.described(scenarios.evaluate(mx, expression))
        recorded.update({f"{expression} | {name}": value for name, value in facts.items()})
    for layer, optimizer in itertools.product(scenarios.LAYERS, scenarios.OPTIMIZERS):
        recorded[f"{layer} {optimizer}"] = scenarios.train(mx, *scenarios.begun(mx, layer, optimizer))
    recorded["arrays file"] = written_by(lambda path: mx.nd.save(path, scenarios.saved_arrays(mx)))
    recorded["zeros file"] = written_by(lambda path: mx.nd.save(path, scenarios.saved_zeros(mx)))
    net, trainer = scenarios.begun(mx, "SparseEmbedding", "adam")
    scenarios.train(mx, net, trainer, scenarios.BATCHES[:2])
    recorded["parameters file"] = written_by(net.save_parameters)
    recorded["states file"] = written_by(trainer.save_states)
    np.savez_compressed(scenarios.RECORDED, **recorded)
    print(f"Recorded {len(recorded)} results from MXNet {mx.__version__} in {scenarios.RECORDED}.")


if __name__ == "__main__":
    main()
