import os
import signal
from pathlib import Path

import pytest

from gluonlike import nd, sym
from gluonlike.core.context import cpu
from gluonlike.core.graph import Graph
from gluonlike.core.replay import replay
from gluonlike.core.trace import Trace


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


@pytest.fixture(scope="session")
def traced():
    """`traced(function, *arrays)` traces `function(F, *symbols)` and runs its graph on the arrays."""

    def run(function, *arrays):
        with Trace(cpu(), sym.Symbol) as trace:
            symbols = [trace.variable(f"data{index}", array.type) for index, array in enumerate(arrays)]
            variables = [symbol._value.node for symbol in symbols]
            output = trace.value_of(function(sym, *symbols))
        graph = Graph([*variables, *trace.constants], [output])
        return replay(graph, [*arrays, *trace.constants.values()], nd.NDArray)[0]

    return run


@pytest.fixture(params=["eager", "traced"])
def either_way(request, traced):
    """Like `traced`, and in a second run of the test as a plain call."""
    return traced if request.param == "traced" else lambda function, *arrays: function(nd, *arrays)
