"""What MXNet computed for the operator table, in a file per family that `scripts/record_mxnet.py` writes."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("recorded")


def save(path, recording):
    """Store JSON data that holds arrays. They share one buffer, as an entry each would dwarf them."""
    buffer = bytearray()

    def describe(array):
        buffer.extend(array.tobytes())
        return {"dtype": array.dtype.name, "shape": array.shape, "offset": len(buffer) - array.nbytes}

    index = json.dumps(recording, default=describe).encode()
    np.savez_compressed(path, index=np.frombuffer(index, np.uint8), buffer=np.frombuffer(buffer, np.uint8))


def load(path):
    with np.load(path) as archive:
        index, buffer = archive["index"].tobytes(), archive["buffer"].tobytes()

    def restore(entry):
        return np.ndarray(buffer=buffer, **entry) if "offset" in entry else entry

    return json.loads(index, object_hook=restore)


def load_families():
    """The parameter names by operator, and the results by case, of all families."""
    families = [load(path) for path in sorted(FOLDER.glob("*.npz"))]
    return {
        part: {key: value for family in families for key, value in family[part].items()}
        for part in ("parameters", "results")
    }
