"""Record the files that other versions of MXNet than 1.9.1 write. Each run adds those of its version.

    pip install mxnet==VERSION     # 0.12.1, 1.2.1, 1.4.1, 1.5.1 or 2.0.0b1
    python scripts/record_other_mxnets.py

Those up to 1.2.1 need Python 3.7, and 0.12.1 needs libgfortran 3. Run 1.5.1 under Python 2.7 too.
"""

import os
import shutil
import sys
import tempfile

import mxnet as mx
import numpy as np

TESTS = os.path.join(os.path.dirname(os.path.abspath(__file__)), os.pardir, "tests")
sys.path.insert(0, os.path.join(TESTS, "training"))

from old_runs import RUNS, begun, take_steps  # noqa: E402


def content(save, *arguments, **options):
    path = os.path.join(tempfile.mkdtemp(), "file")
    save(path, *arguments, **options)
    saved = np.fromfile(path, np.uint8)
    shutil.rmtree(os.path.dirname(path))
    return saved


def trainer_states():
    for name, options in RUNS.items():
        if mx.__version__ < "1" and name in ("nag", "rmsprop"):
            continue  # It lacks their options.
        mx.random.seed(0)
        parameters, trainer = begun(mx, name, **options)
        key = " ".join([mx.__version__, "python" + sys.version[0], name, ""])
        yield key + "before", take_steps(mx, parameters, trainer, range(3))
        yield key + "states", content(trainer.save_states)
        yield key + "after", take_steps(mx, parameters, trainer, range(3, 6))


def arrays():
    for dtype in "int16", "uint16", "uint32", "uint64":
        values = np.array([np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1)], dtype)
        yield dtype, content(mx.nd.save, {"a": mx.nd.array(values, dtype=dtype)})
        yield dtype + ".npz", content(mx.npx.savez, a=mx.np.array(values, dtype=dtype))
    matrix = mx.nd.array([[0, 0, 0], [4, 0, 5]])
    yield "sparse", content(mx.npx.savez, csr=matrix.tostype("csr"), row_sparse=matrix.tostype("row_sparse"))
    net = mx.gluon.nn.Dense(2, in_units=3)
    net.initialize()
    net.weight.set_data(matrix.as_np_ndarray())
    yield "dense", content(net.save_parameters)


def main():
    is_new = mx.__version__ >= "2"
    path = os.path.join(TESTS, "formats/recorded/mxnet2.npz" if is_new else "training/old_mxnet_states.npz")
    recorded = dict(np.load(path)) if os.path.exists(path) else {}
    recorded.update(arrays() if is_new else trainer_states())
    np.savez_compressed(path, **recorded)


if __name__ == "__main__":
    main()
