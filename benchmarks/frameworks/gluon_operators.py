"""Single operators in gluonlike. Results are read without a copy, as PyTorch's are."""

import numpy as np

from benchmarks.frameworks import Step, arrays
from benchmarks.operators import OperatorCall
from gluonlike import autograd, nd


def build(model: OperatorCall) -> Step:
    function, values = model.operator.gluon, arrays.operands(model.operator)
    inputs = [nd.array(each, dtype="float32") for each in values]

    def forward() -> nd.NDArray:
        with autograd.train_mode():
            return function(nd, *inputs)

    if not model.backward:
        return lambda: np.from_dlpack(forward())
    for array, each in zip(inputs, values, strict=True):
        if each.dtype.kind == "f":
            array.attach_grad()
    head = nd.array(arrays.targets(*forward().shape))

    def step() -> np.ndarray:
        with autograd.record():
            result = function(nd, *inputs)
        result.backward(head)
        return np.from_dlpack(inputs[0].grad)

    return step
