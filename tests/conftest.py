import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of large real data sets and checkpoints, which are not part of the repository."""
    folder = os.environ.get("GLUONLIKE_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set GLUONLIKE_TEST_DATA to the folder that holds it")
    if not Path(folder).is_dir():
        pytest.skip(f"needs real data: GLUONLIKE_TEST_DATA names {folder}, which is not a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep compiled kernels and downloads out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("GLUONLIKE_CACHE"):
            patch.setenv("GLUONLIKE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell starts background jobs with Ctrl-C ignored, which the commands would respect."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
