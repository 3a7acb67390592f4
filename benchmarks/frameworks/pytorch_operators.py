"""Single operators in eager PyTorch."""

import torch

from benchmarks.frameworks import Step, arrays
from benchmarks.operators import OperatorCall


def build(model: OperatorCall) -> Step:
    function, inputs = model.operator.pytorch, list(map(torch.tensor, arrays.operands(model.operator)))
    if not model.backward:
        return lambda: function(torch, *inputs).numpy()
    head = torch.tensor(arrays.targets(*function(torch, *inputs).shape))
    variables = [tensor.requires_grad_() for tensor in inputs if tensor.is_floating_point()]
    return lambda: torch.autograd.grad(function(torch, *inputs), variables, head)[0].numpy()
