"""Record what real MXNet gives for tests/compat/readers/portable.py: image, LibSVM and word-vector readers.

Run it after changing those programs, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_readers.py
"""

import contextlib
import json
import socket
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import mxnet as mx
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "compat" / "readers"))
import portable

DRAWS = 2000


def refuse_lookup(host: object, *args: object, **kwargs: object) -> NoReturn:
    raise OSError(f"Recording needs no network, but {host} was looked up.")


def main() -> None:
    socket.getaddrinfo = refuse_lookup  # MXNet's embeddings download by themselves.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        portable.write_inputs(mx)
        seen = {name: program(mx) for name, program in portable.EXACT.items()}
        for name, program in portable.RANDOM.items():
            measures = np.array(program(mx, DRAWS), float)
            seen[name] = np.round([measures.mean(axis=0), measures.std(axis=0)], 3).tolist()
    lines = (f"{json.dumps(name)}:{json.dumps(value, separators=(',', ':'))}" for name, value in seen.items())
    portable.RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Recorded {len(seen)} programs from MXNet {mx.__version__} in {portable.RECORDING}.")


if __name__ == "__main__":
    main()
