import pytest

from gluonlike import random


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
