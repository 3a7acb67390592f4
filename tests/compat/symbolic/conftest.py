from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def recorded():
    """What MXNet gave, by the part of each key after `group/`."""
    contents = {}
    for path in (Path(__file__).parent / "recorded").glob("*.npz"):
        with np.load(path) as file:
            contents |= file
    return lambda group: {
        key.partition("/")[2]: value for key, value in contents.items() if key.startswith(f"{group}/")
    }
