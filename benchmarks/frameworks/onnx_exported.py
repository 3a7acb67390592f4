"""A classifier in ONNX Runtime, from the file that gluonlike exported."""

import os

from benchmarks import image_models
from benchmarks.frameworks import Step, arrays
from benchmarks.frameworks.onnx_runtime import session_of


def build(model: image_models.Classifier) -> Step:
    session, images = session_of(os.environ["BENCHMARK_ONNX_FILE"]), arrays.inputs(*model.input_shape)
    return lambda: session.run(None, {"data": images})[0]
