"""Record what real MXNet computes for the training runs in tests/training/scenarios.py.

Run it after changing a scenario, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_mxnet_training.py
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402

from tests.training.scenarios import SCENARIOS  # noqa: E402


def main() -> None:
    path = ROOT / "tests" / "training" / "mxnet.npz"
    np.savez_compressed(path, **{name: np.array(run(mx)) for name, run in SCENARIOS.items()})
    print(f"Recorded {len(SCENARIOS)} scenarios from MXNet {mx.__version__} in {path}.")


if __name__ == "__main__":
    main()
