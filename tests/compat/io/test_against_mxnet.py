import json

import numpy as np
import pytest

import gluonlike as mx
from tests.compat.io.portable import EXACT, IMAGE_OPTIONS, RECORDED, pixels

OBSERVED = json.loads((RECORDED / "observed.json").read_text())


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", EXACT)
def test_iterators_give_mxnets_batches(name):
    assert EXACT[name](mx) == OBSERVED[name]


@pytest.mark.parametrize("options", IMAGE_OPTIONS, ids=str)
def test_images_are_within_one_level_of_mxnets(options):
    rounds = {"resize", "rotate", "data_shape"} & set(options)
    np.testing.assert_allclose(pixels(mx, **options), OBSERVED[str(options)], atol=1 if rounds else 1e-5)
