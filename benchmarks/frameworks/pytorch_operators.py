"""Single operators in eager PyTorch."""

import numpy as np
import torch

from benchmarks.frameworks import Step, arrays
from benchmarks.operators import OperatorCall


def build(model: OperatorCall) -> Step:
    function, inputs = model.operator.pytorch, list(map(torch.tensor, arrays.operands(model.operator)))
    if not model.backward:
        return lambda: function(torch, *inputs).numpy()
    head = torch.tensor(arrays.targets(*function(torch, *inputs).shape))
    variables = [tensor.requires_grad_() for tensor in inputs if tensor.is_floating_point()]

    def step() -> np.ndarray:
        for tensor in variables:
            tensor.grad = None  # As `zero_grad` does, so that a new gradient is handed over and not added.
        function(torch, *inputs).backward(head)
        return variables[0].grad.numpy()

    return step
