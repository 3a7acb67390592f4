from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def recorded():
    """What MXNet gave, by the part of each key after `group/`."""
    with np.load(Path(__file__).parent / "recorded" / "mxnet.npz") as file:
        contents = dict(file)
    return lambda group: {
        key.partition("/")[2]: value for key, value in contents.items() if key.startswith(f"{group}/")
    }
