"""An unchanged MXNet program learns as it does under MXNet."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent
MXNET_LOSSES = json.loads((FOLDER / "mxnet.json").read_text())


@pytest.fixture(scope="module")
def losses():
    return json.loads(
        subprocess.check_output([sys.executable, "-m", "gluonlike", "run", FOLDER / "train.py"])
    )


@pytest.mark.parametrize("mode", ["eager", "hybridized"])
@pytest.mark.parametrize(("model", "count"), [("cnn", 21), ("lstm", 20), ("gan", 40)])
def test_twenty_steps_follow_mxnets_losses(model, count, mode, losses):
    run = f"{model}, {mode}"
    assert len(losses[run]) == count
    np.testing.assert_allclose(losses[run], MXNET_LOSSES[run], rtol=1e-4, atol=1e-5)
