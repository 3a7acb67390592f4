"""What gluonlike runs on."""

import importlib.util
import platform
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from gluonlike.core.context import Context, cpu, gpu, num_gpus
from gluonlike.core.cupy_loader import load_cupy
from gluonlike.core.devices import activated
from gluonlike.errors import ArgumentError
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.cuda.convolution import CUDNN
from gluonlike.support.files import cache_folder

__all__ = ["Environment", "Feature", "Features", "environment", "feature_list"]


class Environment(NamedTuple):
    versions: dict[str, str]
    """Those of Python and of the libraries that compute."""
    instruction_set: str
    threads: int
    devices: list[Context]
    cache_folder: Path


def environment() -> Environment:
    """The software, hardware and cache folder that this process uses."""
    versions = {"python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "llvmlite")}
    devices = [cpu(), *map(gpu, range(num_gpus()))]
    if num_gpus():
        versions["cupy"] = load_cupy().__version__
    return Environment(versions, current_target().name, thread_count(), devices, cache_folder())


_BUILD_OPTIONS = """CUDA CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2
CPU_SSE4A CPU_AVX CPU_AVX2 OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE LAPACK MKLDNN
OPENCV CAFFE PROFILER DIST_KVSTORE CXX14 INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG TVM_OP"""


class Feature(NamedTuple):
    """One of MXNet's build options, and whether gluonlike offers what it stood for."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """MXNet's build options. The libraries that gluonlike does without, such as oneDNN, count as off."""
    enabled = {"LAPACK", "INT64_TENSOR_SIZE"}
    if importlib.util.find_spec("mpi4py"):
        enabled.add("DIST_KVSTORE")
    if num_gpus():
        enabled |= {"CUDA", "CUDA_RTC"}
        with activated(gpu(0)):
            if CUDNN.verdict().state in ("on", "untried"):
                enabled.add("CUDNN")
    if (instructions := current_target().name) in ("sse2", "avx2", "avx512"):
        enabled |= {"CPU_SSE", "CPU_SSE2"}
    if instructions in ("avx2", "avx512"):
        enabled |= {"CPU_SSE3", "CPU_SSE4_1", "CPU_SSE4_2", "CPU_AVX", "CPU_AVX2"}
    return [Feature(name, name in enabled) for name in _BUILD_OPTIONS.split()]


class Features(dict[str, Feature]):
    """`feature_list()` by name."""

    def __init__(self) -> None:
        super().__init__({feature.name: feature for feature in feature_list()})

    def is_enabled(self, feature_name: str) -> bool:
        if feature_name.upper() not in self:
            raise ArgumentError(f"There is no feature {feature_name!r}. Choose from {list(self)}.")
        return self[feature_name.upper()].enabled

    def __repr__(self) -> str:
        return str(list(self.values()))
