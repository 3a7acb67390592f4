"""Record MXNet's graphs, values and gradients for the tests of `foreach`, `while_loop` and `cond`.

Run it from the repository's root with a Python that has MXNet 1.9.1:

    python -m scripts.record_control_flow

Given graphs that gluonlike wrote, as files named after their cases, it instead checks that MXNet
computes the right values from them. Its gradients through subgraphs fail even on its own graphs.
"""

import functools
import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np

from tests.symbolic.control_flow import portable

FOLDER = Path(__file__).parents[1] / "tests" / "symbolic" / "control_flow" / "recorded"


def record() -> None:
    arrays = {}
    for name, case in portable.CASES.items():
        graph = json.loads(portable.symbol_of(mx, case).tojson())
        (FOLDER / f"{name}.json").write_text(json.dumps(graph) + "\n")
        results = portable.results_and_gradients(mx, functools.partial(case, mx.nd))
        arrays.update({f"{name}/{index}": result for index, result in enumerate(results)})
    np.savez_compressed(FOLDER / "values.npz", **arrays)


def check(path: Path) -> None:
    arrays = [mx.nd.array(values) for values in portable.INPUTS.values()]
    expected = getattr(portable, path.stem)(mx.nd, *arrays)
    found = mx.sym.load(str(path)).eval(**dict(zip(portable.INPUTS, arrays, strict=True)))
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one.asnumpy(), other.asnumpy(), rtol=1e-4, atol=1e-5)
    print(f"{path.name}: MXNet agrees")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        check(Path(argument))
    if not sys.argv[1:]:
        record()
