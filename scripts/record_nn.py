"""Record MXNet's names, outputs and files for the tests of `gluonlike.nn`.

Run it from the repository's root with a Python that has MXNet 1.9.1:

    python -m scripts.record_nn

With the path of an exported convnet, it instead checks that MXNet computes the recorded output from it.
"""

import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np

from tests.nn import portable

FOLDER = Path(__file__).parents[1] / "tests" / "nn" / "recorded"


def record() -> None:
    net = portable.convnet(mx)
    net.initialize()
    net.hybridize()
    images = mx.nd.array(portable.IMAGES)
    net(images)
    portable.fill(mx, net)
    net.save_parameters(str(FOLDER / "attribute-paths.params"))
    net.collect_params().save(str(FOLDER / "short-names.params"), strip_prefix=net.prefix)
    net.collect_params().save(str(FOLDER / "full-names.params"))
    net.export(str(FOLDER / "convnet"))
    observed = {
        "convnet": net(images).asnumpy().tolist(),
        "layers": portable.layer_outputs(mx),
        "names": portable.names(mx),
        "initializers": portable.fixed_initializers(mx),
    }
    (FOLDER / "observed.json").write_text(json.dumps(observed) + "\n")


def check(path: str) -> None:
    """Load `path-symbol.json` with `path-0000.params`, and `path.params` from `save_parameters`."""
    expected = json.loads((FOLDER / "observed.json").read_text())["convnet"]
    rebuilt = portable.convnet(mx)
    rebuilt.load_parameters(f"{path}.params")
    for net in rebuilt, mx.gluon.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params"):
        np.testing.assert_allclose(net(mx.nd.array(portable.IMAGES)).asnumpy(), expected, atol=1e-5)
    print("MXNet computes the recorded output from both files.")


if __name__ == "__main__":
    check(sys.argv[1]) if len(sys.argv) > 1 else record()
