"""Running a function of `F` and arrays in each way that there is, with its gradients."""

import contextlib
import functools
import tempfile
from pathlib import Path

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.core.state import override
from tests.ops.forcing import kernels_at_any_size

WAYS = "reference", "kernels", "hybridized", "imported"

each_way = pytest.mark.parametrize("way", WAYS)


def evaluate(way, function, *arrays, variables=1, head=None):
    """The result, then the gradients of the first `variables` inputs. Lists are taken as float32."""
    inputs = [nd.array(array, dtype=getattr(array, "dtype", "float32")) for array in arrays]
    for variable in inputs[:variables]:
        variable.attach_grad()
    scopes = {"reference": lambda: override(use_kernels=False), "kernels": kernels_at_any_size}
    with scopes.get(way, contextlib.nullcontext)():
        run = _prepared(way, function, inputs)
        with autograd.record():
            result = run(*inputs)
        if variables:
            head = np.broadcast_to(1 if head is None else head, result.shape)
            result.backward(nd.array(head, dtype=result.dtype))
    return [result.asnumpy(), *(variable.grad.asnumpy() for variable in inputs[:variables])]


def _prepared(way, function, inputs):
    if way in ("reference", "kernels"):
        return functools.partial(function, nd)
    block = nn.HybridLambda(function)
    block.hybridize()
    if way == "hybridized":
        return block
    block(*inputs)
    names = [f"data{index}" for index in range(len(inputs))] if len(inputs) > 1 else ["data"]
    with tempfile.TemporaryDirectory() as folder:
        return nn.SymbolBlock.imports(block.export(Path(folder) / "block")[0], names)
