"""Who takes part, and the process that each one gets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# The first has every import compile its source. The others hold OpenBLAS to an older processor's kernels.
HANDICAPS = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Contender:
    """A framework under one choice of settings."""

    name: str
    package: str
    script: str
    interpreter: str
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)
    trains: bool = True
    mixes_precision: bool = True

    def environment(self, threads: int) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
        defaults = dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"BENCHMARK_DEVICE": "cpu"}
        return inherited | defaults | dict(self.variables)


GLUONLIKE = Contender(
    "gluonlike", "gluonlike", "gluon", "gluonlike", {"BENCHMARK_GLUON_PACKAGE": "gluonlike"}
)
MXNET = Contender(
    "mxnet",
    "mxnet",
    "gluon",
    "mxnet",
    {"BENCHMARK_GLUON_PACKAGE": "mxnet", "BENCHMARK_GLUON_BACKEND": "MKLDNN"},
    mixes_precision=False,
)
MXNET_NAIVE = replace(
    MXNET, name="mxnet-naive", variables={**MXNET.variables, "MXNET_ENGINE_TYPE": "NaiveEngine"}
)
PYTORCH = Contender("pytorch", "torch", "pytorch", "torch", {"BENCHMARK_TORCH_MODE": "eager"})
TORCH_COMPILE = replace(PYTORCH, name="torch.compile", variables={"BENCHMARK_TORCH_MODE": "compile"})
ONNX_RUNTIME = Contender(
    "onnxruntime",
    "onnxruntime",
    "onnx_runtime",
    "torch",
    {"BENCHMARK_ONNX_RUNTIME": "onnxruntime"},
    trains=False,
    mixes_precision=False,
)
OPENVINO = Contender(
    "openvino", "openvino", "onnx_runtime", "torch", {"BENCHMARK_ONNX_RUNTIME": "openvino"}, trains=False
)

CONTENDERS = (GLUONLIKE, MXNET, MXNET_NAIVE, PYTORCH, TORCH_COMPILE, ONNX_RUNTIME, OPENVINO)
