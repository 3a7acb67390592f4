import numpy as np
import pytest

from tests.array.sparse import scenarios


@pytest.fixture(scope="session")
def mxnet():
    with np.load(scenarios.RECORDED) as recorded:
        return dict(recorded)
