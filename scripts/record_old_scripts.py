"""Record what MXNet gives for `tests/compat/symbolic/old_scripts.py`: mx.rnn, FeedForward and their like.

Run it from the repository's root with a Python that has MXNet 1.9.1, and Penn Treebank in `DATA/ptb`:

    export MXNET_USE_MKLDNN_RNN=0 MXNET_SUBGRAPH_BACKEND=NONE GLUONLIKE_TEST_DATA=DATA
    python -m scripts.record_old_scripts

With a folder, it instead checks that MXNet reads the checkpoint that gluonlike left there:
`pytest tests/compat/symbolic --basetemp FOLDER`.
"""

import os
import sys
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np

from tests.compat.symbolic import old_scripts

RECORDING = Path(__file__).parents[1] / "tests" / "compat" / "symbolic" / "recorded" / "old_scripts.npz"


def record() -> None:
    groups = {f"symbolic_{name}": old_scripts.unrolled(mx, name) for name in old_scripts.CELLS}
    groups |= {program.__name__: program(mx) for program in old_scripts.PROGRAMS}
    data = Path(os.environ["GLUONLIKE_TEST_DATA"])
    groups["ptb"] = {
        kind: old_scripts.penn_treebank(mx, data, kind == "fused") for kind in ("stacked", "fused")
    }
    with tempfile.TemporaryDirectory() as folder:
        old_scripts.clipped_buckets(mx, f"{folder}/bucketed")
        groups["bucket_files"] = {path.name: np.fromfile(path, np.uint8) for path in Path(folder).iterdir()}
    contents = {f"{group}/{key}": value for group, values in groups.items() for key, value in values.items()}
    np.savez_compressed(RECORDING, **contents)


def check(folder: Path) -> None:
    prefix = next(folder.rglob("ours.buckets")).with_suffix("")
    for key, outputs in old_scripts.loaded_buckets(mx, str(prefix)).items():
        np.testing.assert_allclose(outputs, np.load(RECORDING)[f"clipped_buckets/{key}"], atol=1e-4)
    print("MXNet computes the recorded outputs from gluonlike's checkpoint.")


if __name__ == "__main__":
    check(Path(sys.argv[1])) if len(sys.argv) > 1 else record()
