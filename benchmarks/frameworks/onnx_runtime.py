"""The inference workloads in ONNX Runtime or OpenVINO, as ONNX graphs that no exporter weighs on."""

import importlib
import os
from functools import singledispatch

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from benchmarks import image_models, models
from benchmarks.frameworks import PRECISION, Step, arrays
from benchmarks.frameworks.onnx_layers import Graph

runtime = importlib.import_module(os.environ["BENCHMARK_ONNX_RUNTIME"])
THREADS = int(os.environ["OMP_NUM_THREADS"])


def inference(nodes: list[NodeProto], constants: dict[str, np.ndarray], inputs: np.ndarray) -> Step:
    """Run a chain of nodes from the first one's input to the last one's output."""
    source, result = nodes[0].input[0], nodes[-1].output[0]
    graph = helper.make_graph(
        nodes,
        "workload",
        [helper.make_tensor_value_info(source, TensorProto.FLOAT, inputs.shape)],
        [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    program = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    start = in_openvino if runtime.__name__ == "openvino" else in_onnx_runtime
    return start(program.SerializeToString(), {source: inputs})


def in_onnx_runtime(program: bytes, inputs: dict[str, np.ndarray]) -> Step:
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = THREADS
    session = runtime.InferenceSession(program, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)[0]


def in_openvino(program: bytes, inputs: dict[str, np.ndarray]) -> Step:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": THREADS,
        # Left to itself, it takes bfloat16 wherever the CPU has that.
        "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[PRECISION],
    }
    core = runtime.Core()
    request = core.compile_model(core.read_model(program), "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True)[0]


def lstm_parameter(position: int, shape: tuple[int, ...]) -> np.ndarray:
    """The shared starting value, with its gates in ONNX's order and an axis for the direction."""
    input_gate, forget_gate, candidate, output_gate = np.split(arrays.parameter(position, shape), 4)
    return np.concatenate([input_gate, output_gate, forget_gate, candidate])[np.newaxis]


@singledispatch
def build(model: models.Model) -> Step:
    raise NotImplementedError(f"The ONNX Runtime script has no function for {model}.")


@build.register
def recurrent(model: models.Recurrent) -> Step:
    if model.kind != "lstm" or model.bidirectional or model.trains:
        raise NotImplementedError(f"The ONNX Runtime script only infers with one-way LSTMs, not {model}.")
    matrix, vector = (4 * model.width, model.width), (4 * model.width,)
    nodes, constants = [], {"direction_axis": np.array([1])}
    for layer in range(model.layers):
        first = 4 * layer
        weights = {
            f"input_weight{layer}": lstm_parameter(first, matrix),
            f"hidden_weight{layer}": lstm_parameter(first + 1, matrix),
            f"biases{layer}": np.hstack(
                [lstm_parameter(first + 2, vector), lstm_parameter(first + 3, vector)]
            ),
        }
        constants |= weights
        nodes += [
            helper.make_node("LSTM", [f"values{layer}", *weights], [f"lstm{layer}"], hidden_size=model.width),
            helper.make_node("Squeeze", [f"lstm{layer}", "direction_axis"], [f"values{layer + 1}"]),
        ]
    return inference(nodes, constants, arrays.inputs(model.steps, model.batch, model.width))


@build.register
def classifier(model: image_models.Classifier) -> Step:
    if model.trains:
        raise NotImplementedError(f"The ONNX Runtime script cannot train {model}.")
    graph = Graph(model.layers)
    return inference(graph.nodes, graph.constants, arrays.inputs(*model.input_shape))
