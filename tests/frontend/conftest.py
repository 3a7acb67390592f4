import pytest

from gluonlike.core.context import cpu
from gluonlike.core.graph import Graph
from gluonlike.core.replay import replay
from gluonlike.core.trace import Trace
from gluonlike.frontend import nd, sym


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
