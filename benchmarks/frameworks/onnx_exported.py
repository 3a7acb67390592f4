"""A classifier in ONNX Runtime, from the file that gluonlike exported."""

import os

import onnxruntime

from benchmarks import image_models
from benchmarks.frameworks import Step, arrays


def build(model: image_models.Classifier) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(
        os.environ["BENCHMARK_ONNX_FILE"], options, ["CPUExecutionProvider"]
    )
    images = arrays.inputs(*model.input_shape)
    return lambda: session.run(None, {"data": images})[0]
