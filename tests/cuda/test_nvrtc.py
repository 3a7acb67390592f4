"""NVRTC judges every source that is launched."""

import numpy as np
import pytest

from tests.support import nvrtc, shim

HALVE = """#include <cuda_fp16.h>
extern "C" __global__ void halve(__half* x) { x[0] = __float2half(__half2float(x[0]) / 2); }"""


@pytest.mark.parametrize("architecture", nvrtc.ARCHITECTURES)
def test_source_compiles_to_machine_code_for_the_architecture(architecture):
    cubin = nvrtc.compile_for(HALVE, architecture)
    assert cubin.startswith(b"\x7fELF")
    assert b"halve" in cubin
    assert architecture.encode() in cubin


@pytest.mark.parametrize(
    ("code", "message"),
    [
        pytest.param(
            """float on_host() { return 1; }
            extern "C" __global__ void planted(float* x) { x[0] = on_host(); }""",
            "host function",
            id="no __device__",
        ),
        pytest.param(
            """extern "C" __global__ void planted(float* x) {
                __shared__ float large[20000];
                large[threadIdx.x] = x[0];
                __syncthreads();
                x[0] = large[blockIdx.x];
            }""",
            "too much shared data",
            id="over 48 KB of shared memory",
        ),
        pytest.param(
            """extern "C" __global__ void planted(float* x) {
            #if __CUDA_ARCH__ == 900
                x[0] = missing;
            #endif
            }""",
            "for sm_90",
            id="wrong for one architecture",
        ),
    ],
)
def test_source_that_only_the_host_could_run_fails_at_every_launch(code, message):
    for _ in range(2):
        with pytest.raises(nvrtc.NvrtcError, match=message):
            shim.launch(code, "planted", 1, 1, (np.zeros(1, np.float32),))


def test_a_success_is_remembered(monkeypatch, tmp_path):
    compiled = []
    monkeypatch.setattr(nvrtc.cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(nvrtc, "compile_for", lambda code, architecture: compiled.append(architecture))
    nvrtc.check(HALVE)
    nvrtc.check(HALVE)
    assert compiled == ["sm_80", "sm_90"]
