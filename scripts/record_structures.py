"""Record the structure of what MXNet's functions return, for `tests/compat/structures`.

Run it from the repository's root with a Python that has MXNet 1.9.1:

    MXNET_ENGINE_TYPE=NaiveEngine MXNET_MKLDNN_ENABLED=0 MXNET_USE_MKLDNN_RNN=0 \\
        python -m scripts.record_structures
"""

import contextlib
import json
import tempfile

import mxnet as mx

from tests.compat.structures import portable

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        structures = {call: portable.result_of(mx, call) for call in portable.CALLS}
    portable.RECORDING.write_text(json.dumps(structures, indent=0) + "\n")
