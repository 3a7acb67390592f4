"""The file of what MXNet computed for the operator table. `scripts/record_mxnet.py` writes it."""

import json
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("mxnet.npz")


def save(recording):
    """Store JSON data that holds arrays. They share one buffer, as an entry each would dwarf them."""
    buffer = bytearray()

    def describe(array):
        buffer.extend(array.tobytes())
        return {"dtype": array.dtype.name, "shape": array.shape, "offset": len(buffer) - array.nbytes}

    index = json.dumps(recording, default=describe).encode()
    np.savez_compressed(PATH, index=np.frombuffer(index, np.uint8), buffer=np.frombuffer(buffer, np.uint8))


def load():
    with np.load(PATH) as archive:
        index, buffer = archive["index"].tobytes(), archive["buffer"].tobytes()

    def restore(entry):
        return np.ndarray(buffer=buffer, **entry) if "offset" in entry else entry

    return json.loads(index, object_hook=restore)
