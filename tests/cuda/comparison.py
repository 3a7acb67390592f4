"""Comparing what the GPU computes with the references on the CPU in float64, and seeing what it launches."""

import numpy as np
import pytest

from gluonlike import autograd, cpu, nd, nn, random
from gluonlike.kernels.cuda.launches import KernelLaunch
from gluonlike.kernels.program import ProgramBuilder

both_floats = pytest.mark.parametrize("dtype", ["float32", "float16"])
TOLERANCES = {"float32": 2e-5, "float16": 1e-2}


class Computes(nn.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, *inputs):
        return self.function(F, *inputs)


def normal(*shape, scale=1.0):
    """Values that every float type holds exactly."""
    return (np.random.default_rng(shape).normal(size=shape) * scale).astype("float16")


def results(block, arrays, ctx, dtype):
    inputs = [nd.array(array, ctx, dtype) for array in arrays]
    for array in inputs:
        array.attach_grad()
    random.seed(3)
    with autograd.record():
        outputs = block(*inputs)
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    autograd.backward(outputs, [nd.array(normal(*out.shape), ctx, out.dtype) for out in outputs])
    return [array.asnumpy() for array in (*outputs, *(array.grad for array in inputs))]


def check(function, arrays, gpu, dtype="float32"):
    """Compare values and gradients, and return the compiled plan's text."""
    expected = results(Computes(function), arrays, cpu(), "float64")
    block = Computes(function)
    block.hybridize()
    for got, wanted in zip(results(block, arrays, gpu, dtype), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=TOLERANCES[dtype] * max(1, np.abs(wanted).max()))
    return block.explain()


def watch_kernels(monkeypatch):
    """A list that gets each kernel that is added to a program from now on."""
    kernels, launch = [], ProgramBuilder.launch

    def watched(program, kernel, *arguments, **options):
        if isinstance(kernel, KernelLaunch):
            kernels.append(kernel)
        launch(program, kernel, *arguments, **options)

    monkeypatch.setattr(ProgramBuilder, "launch", watched)
    return kernels
