"""Record what MXNet's modules, executors and exported cells give, for `tests/compat/symbolic`.

Run it from the repository's root with a Python that has MXNet 1.9.1:

    MXNET_MKLDNN_ENABLED=0 MXNET_SUBGRAPH_BACKEND=NONE python -m scripts.record_symbolic

With a folder, it instead checks that MXNet computes the recorded outputs from the files that gluonlike
left there: `pytest tests/compat/symbolic --basetemp FOLDER`.
"""

import sys
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np

from tests.compat.symbolic import portable

RECORDING = Path(__file__).parents[1] / "tests" / "compat" / "symbolic" / "recorded" / "mxnet.npz"


def record() -> None:
    contents = {}
    for program in portable.PROGRAMS:
        contents |= {f"{program.__name__}/{key}": value for key, value in program(mx).items()}
    for name in portable.CELLS:
        with tempfile.TemporaryDirectory() as folder:
            portable.unrolled(mx, name).export(f"{folder}/{name}")
            contents[f"cells/{name}"] = portable.imported_outputs(mx, name, f"{folder}/{name}")
            contents |= {f"files/{path.name}": np.fromfile(path, np.uint8) for path in Path(folder).iterdir()}
    np.savez_compressed(RECORDING, **contents)


def check(folder: Path) -> None:
    recorded = np.load(RECORDING)
    for name in portable.CELLS:
        for kind in "exported", "rewritten":
            prefix = next(folder.rglob(f"{kind}-{name}-symbol.json")).parent / f"{kind}-{name}"
            outputs = portable.imported_outputs(mx, name, prefix)
            np.testing.assert_allclose(outputs, recorded[f"cells/{name}"], atol=1e-5)
    module = mx.mod.Module.load(str(next(folder.rglob("fitted-0003.params")).parent / "fitted"), 3)
    data = portable.batches(mx)
    module.bind(data.provide_data, data.provide_label, for_training=False)
    np.testing.assert_allclose(module.predict(data).asnumpy(), recorded["fitted/predicted"], atol=1e-4)
    print("MXNet computes the recorded outputs from all of gluonlike's files.")


if __name__ == "__main__":
    check(Path(sys.argv[1])) if len(sys.argv) > 1 else record()
