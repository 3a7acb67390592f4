"""NVRTC judges every source that is launched, and reports what it takes of a GPU."""

import re

import numpy as np
import pytest

from gluonlike.core.types import FLOAT16, FLOAT32, ArrayType
from gluonlike.kernels.backend import BACKENDS
from gluonlike.kernels.common.rnn import bind_rnn_layer, bind_rnn_layer_gradient
from gluonlike.kernels.cuda import persistent
from gluonlike.kernels.registry import WITH_ADDEND, in_slots
from gluonlike.ops.nn.rnn.layer import RNNLayer, RNNLayerGradient
from tests.cuda.comparison import watch_kernels
from tests.support import nvrtc, shim

HALVE = """#include <cuda_fp16.h>
extern "C" __global__ void halve(__half* x) { x[0] = __float2half(__half2float(x[0]) / 2); }"""


@pytest.mark.parametrize("architecture", nvrtc.ARCHITECTURES)
def test_source_compiles_to_machine_code_for_the_architecture(architecture):
    cubin = nvrtc.compile_for(HALVE, architecture).cubin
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
    compiled, compile_for = [], nvrtc.compile_for
    monkeypatch.setattr(nvrtc.cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(nvrtc, "compile_for", lambda *given: compiled.append(given[1]) or compile_for(*given))
    assert nvrtc.check(HALVE) == nvrtc.check(HALVE)
    assert compiled == ["sm_80", "sm_90"]


def test_spills_and_arrays_in_local_memory_are_reported():
    code = """extern "C" __global__ void __launch_bounds__(1024, 2) hoard(volatile float* x, int n) {
        float held[100];
        #pragma unroll
        for (int i = 0; i < 100; i++) held[i] = x[i];
        #pragma unroll
        for (int i = 0; i < 100; i++) x[i] = held[%s];
    }"""
    spilling, indexed = (nvrtc.check(code % index)["sm_90"] for index in ("99 - i", "(i + n) % 100"))
    assert spilling.registers == 65536 // 2048
    assert spilling.spilled_bytes >= 4 * (100 - 32)
    assert indexed.stack_bytes >= 4 * 100
    assert nvrtc.check(HALVE)["sm_90"].stack_bytes == 0


@pytest.mark.parametrize(
    ("mode", "units", "dtype", "most_spilled"),
    [
        ("lstm", 650, FLOAT32, 64),
        ("lstm", 1024, FLOAT16, 0),
        ("gru", 650, FLOAT16, 64),
    ],
    ids=str,
)
def test_recurrent_weights_stay_in_the_registers_of_an_h100(
    gpu, monkeypatch, mode, units, dtype, most_spilled
):
    monkeypatch.setattr(persistent, "gpu_limits", lambda: persistent.Limits(132, 227 << 10))
    kernels, layer = watch_kernels(monkeypatch), RNNLayer(mode=mode, masked=True)
    width = layer.cell.gates * units
    shapes = [(35, 20, units), *[(width, units)] * 2, *[(width,)] * 2, *[(20, units)] * 2, (20,)]
    names = [name for name in layer.inputs if name != "h2r_weight"]
    types = {name: ArrayType(shape, dtype) for name, shape in zip(names, shapes, strict=True)}
    types |= zip(layer.result_names(), layer.infer(*map(types.get, layer.input_names())), strict=True)
    for op, bind in (layer, bind_rnn_layer), (RNNLayerGradient(**layer.attributes), bind_rnn_layer_gradient):
        given = [types[name.removeprefix("d_")] for name in op.input_names()]
        views = in_slots([*given, *op.result_types(given)])
        bind(BACKENDS["gpu"].builder(len(views)), op, views[: len(given)], views[len(given) :])
    forward, backward = (nvrtc.check(kernel.code) for kernel in kernels if kernel.name == "recur")
    for resources in *forward.values(), *backward.values():
        assert resources.stack_bytes <= most_spilled


@pytest.mark.parametrize(
    ("dtype", "vector"), [(FLOAT32, r"v4\.[fbu]32"), (FLOAT16, r"(v4\.[bu]16|v2\.[bu]32)")]
)
def test_a_large_loop_moves_four_elements_an_instruction_and_can_fill_a_gpu(gpu, monkeypatch, dtype, vector):
    kernels, backend = watch_kernels(monkeypatch), BACKENDS["gpu"]
    x, bias, out = in_slots([ArrayType(shape, dtype) for shape in ((700, 650), (650,), (700, 650))])
    backend.loop(backend.builder(3), WITH_ADDEND, x.shape, [x, bias], [out])
    compiled = nvrtc.compile_for(kernels[0].code, "sm_90")
    assert len(re.findall(rf"ld\.global\.{vector}", compiled.ptx)) == 2
    assert len(re.findall(rf"st\.global\.wb\.{vector}", compiled.ptx)) == 1
    assert compiled.resources.registers <= 40  # Then 1,536 threads share a multiprocessor.
    assert compiled.resources.stack_bytes == 0
