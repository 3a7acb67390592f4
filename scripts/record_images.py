"""Record what real MXNet gives for `mx.image` and the vision transforms, into tests/image.

Run it with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_images.py
"""

import json
import sys
from pathlib import Path
from types import ModuleType
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx
import numpy as np

from tests.image import portable

FOLDER = Path(__file__).parents[1] / "tests" / "image"


def defined_in(module: ModuleType) -> list[str]:
    members = vars(module).items()
    return [
        n for n, member in members if n[0] != "_" and getattr(member, "__module__", "") == module.__name__
    ]


def main() -> None:
    arrays = dict([*portable.resizes(mx), *portable.functions(mx), *portable.transforms(mx)])
    with (
        mock.patch("random.uniform", lambda low, high: high),
        mock.patch("numpy.random.normal", lambda mean, sigma, size: sigma * np.arange(1, 4)),
    ):
        arrays.update(portable.jitters(mx))
    np.savez_compressed(FOLDER / "mxnet.npz", **{name: array.asnumpy() for name, array in arrays.items()})
    vision = mx.gluon.data.vision
    modules = {"image": mx.image.image, "datasets": vision.datasets, "transforms": vision.transforms}
    signatures = {name: portable.signatures(module, defined_in(module)) for name, module in modules.items()}
    (FOLDER / "mxnet.json").write_text(
        json.dumps({**portable.descriptions(mx), "signatures": signatures}) + "\n"
    )


if __name__ == "__main__":
    main()
