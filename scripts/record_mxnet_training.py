"""Record what real MXNet computes for the training runs in tests/training/scenarios.py.

Run it after changing a scenario, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_mxnet_training.py
"""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402

from tests.training.scenarios import SAVED_BY_MXNET, SCENARIOS, begun, take_steps, weights  # noqa: E402


def record_saved_states(path: Path) -> None:
    recorded = {}
    for name, options in SAVED_BY_MXNET.items():
        mx.random.seed(0)
        net, trainer = begun(mx, name, **options)
        take_steps(mx, net, trainer, range(3))
        with tempfile.TemporaryDirectory() as folder:
            for kind, save in ("states", trainer.save_states), ("params", net.save_parameters):
                save(f"{folder}/{kind}")
                recorded[f"{name}.{kind}"] = np.fromfile(f"{folder}/{kind}", np.uint8)
        take_steps(mx, net, trainer, range(3, 6))
        recorded[name] = weights(net)
    np.savez_compressed(path, **recorded)


def main() -> None:
    record_saved_states(ROOT / "tests" / "training" / "mxnet_states.npz")
    path = ROOT / "tests" / "training" / "mxnet.npz"
    np.savez_compressed(path, **{name: np.array(run(mx)) for name, run in SCENARIOS.items()})
    print(f"Recorded {len(SCENARIOS)} scenarios from MXNet {mx.__version__} in {path}.")


if __name__ == "__main__":
    main()
