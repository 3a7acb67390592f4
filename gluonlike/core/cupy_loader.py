"""Importing CuPy when a GPU is first asked for, and saying what is missing if that fails."""

import functools
import importlib
from typing import Any

from gluonlike.errors import DeviceError
from gluonlike.support.locks import ForkSafeLock
from gluonlike.support.messages import in_python

capture_lock = ForkSafeLock()
"""CUDA refuses to wait for a whole GPU while any thread records a graph on it. Both hold this."""


@functools.cache
def load_cupy() -> Any:
    """CuPy, once it is known to reach a driver."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        problem = "is not installed" if error.name == "cupy" else f"cannot be imported ({error})"
        raise DeviceError(
            f"GPUs need CuPy, which {problem}. Run `pip install 'cupy-cuda13x[ctk]'`, or "
            f"'cupy-cuda12x[ctk]' if nvidia-smi shows CUDA 12, or use {in_python('cpu()', '--device cpu')}."
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise DeviceError(
            f"CUDA finds no usable NVIDIA driver or GPU ({error}). Check that nvidia-smi lists one, that "
            "the driver is recent enough for this CuPy, and that CUDA_VISIBLE_DEVICES does not hide it, "
            f"or use {in_python('cpu()', '--device cpu')}."
        ) from error
    return cupy


def device_count() -> int:
    try:
        return int(load_cupy().cuda.runtime.getDeviceCount())
    except DeviceError:
        return 0


@functools.cache
def cupy_for(device_id: int) -> Any:
    """CuPy, once this GPU is known to exist."""
    try:
        cupy = load_cupy()
    except DeviceError as error:
        raise DeviceError(f"gpu({device_id}) is not available. {error}") from error.__cause__
    if not 0 <= device_id < (count := device_count()):
        present = ", ".join(f"gpu({index})" for index in range(count)) or "no GPU"
        raise DeviceError(
            f"gpu({device_id}) is not available: CUDA finds {present}. Choose another device, or check "
            "CUDA_VISIBLE_DEVICES."
        )
    return cupy
