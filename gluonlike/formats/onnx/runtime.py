"""Running an exported file in ONNX Runtime, to compare it with the model that it came from."""

import os
from collections.abc import Sequence

from gluonlike.core.types import Array
from gluonlike.errors import ExportError
from gluonlike.support.checks import import_optional
from gluonlike.support.files import StrPath

_FATAL_ONLY = 4


class Session:
    """An ONNX file on the CPU. Call it on NumPy arrays, in the order of its inputs."""

    def __init__(self, path: StrPath, threads: int = 0) -> None:
        """0 `threads` means one for each core."""
        runtime = import_optional("onnxruntime", "Running an ONNX file")
        options = runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = _FATAL_ONLY, threads
        try:
            self._session = runtime.InferenceSession(os.fspath(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no base class of their own.
            raise ExportError(f"ONNX Runtime cannot load '{os.fspath(path)}': {error}") from None
        self.inputs, self.outputs = (
            {each.name: each.shape for each in declared}
            for declared in (self._session.get_inputs(), self._session.get_outputs())
        )

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        try:
            return list(self._session.run(None, dict(zip(self.inputs, arrays, strict=True))))
        except Exception as error:
            raise ExportError(f"ONNX Runtime cannot run the model: {error}") from None
