"""Record PyTorch's logits for timm's ResNet-18 and ResNet-50, computed in float64.

Run it in an environment that has PyTorch and safetensors, on the two `model.safetensors` files:

    python scripts/record_pretrained_torch.py $(hf download -q timm/resnet18.a1_in1k model.safetensors) \
        $(hf download -q timm/resnet50.a1_in1k model.safetensors)
"""

import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

from tests.model_zoo.pretrained.seeded import RECORDING, images


def resnet(weights: dict[str, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    """The network that the names and shapes of `weights` describe."""

    def unit(x: torch.Tensor, convolution: str, norm: str, stride: int) -> torch.Tensor:
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        roles = "running_mean", "running_var", "weight", "bias"
        return functional.batch_norm(x, *(weights[f"{norm}.{role}"] for role in roles))

    def residual(x: torch.Tensor, block: str, stride: int) -> torch.Tensor:
        strides = [1, stride, 1] if f"{block}.conv3.weight" in weights else [stride, 1]
        y = x
        for number, each in enumerate(strides, 1):
            y = unit(y if number == 1 else y.relu(), f"{block}.conv{number}", f"{block}.bn{number}", each)
        if f"{block}.downsample.0.weight" in weights:
            x = unit(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return (x + y).relu()

    x = functional.max_pool2d(unit(x, "conv1", "bn1", 2).relu(), 3, stride=2, padding=1)
    for stage in 1, 2, 3, 4:
        for index in itertools.count():
            if f"layer{stage}.{index}.conv1.weight" not in weights:
                break
            x = residual(x, f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1)
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def logits(path: str) -> np.ndarray:
    weights = {name: tensor.double() for name, tensor in load_file(path).items()}
    return resnet(weights, torch.from_numpy(images()).double()).float().numpy()


if __name__ == "__main__":
    small, large = sys.argv[1:]
    np.savez_compressed(RECORDING, resnet18_v1b=logits(small), resnet50_v1b=logits(large))
