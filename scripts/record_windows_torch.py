"""Record what PyTorch computes, in float64, for the random layers of tests/nn/random_windows.py.

Run it after changing those, in an environment that has PyTorch:

    python scripts/record_windows_torch.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import torch

from tests.nn.random_windows import RECORDING, SETTINGS, Setting

FUNCTIONS = {
    layer.format(rank): getattr(torch.nn.functional, function.format(rank))
    for rank in (1, 2, 3)
    for layer, function in [
        ("Conv{}D", "conv{}d"),
        ("Conv{}DTranspose", "conv_transpose{}d"),
        ("MaxPool{}D", "max_pool{}d"),
        ("AvgPool{}D", "avg_pool{}d"),
    ]
}
RENAMED = {"strides": "stride", "pool_size": "kernel_size"}
IMPLIED_BY_ARRAYS = "channels", "kernel_size", "use_bias", "layout"


def run(setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    """The result's shape, padded with zeros, and the summaries of the result and of up to three gradients."""
    inputs = [
        torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in setting.arrays().values()
    ]
    options = {
        RENAMED.get(name, name): value
        for name, value in setting.options.items()
        if name not in IMPLIED_BY_ARRAYS
    }
    result = FUNCTIONS[setting.layer](*inputs, **options)
    result.backward(torch.tensor(setting.head_gradient(result.shape), dtype=torch.float64))
    summaries = np.zeros((4, 4))
    for row, array in enumerate([result.detach(), *(tensor.grad for tensor in inputs)]):
        summaries[row] = setting.summary(array.numpy())
    return np.pad(result.shape, (0, 5 - result.ndim)), summaries


def main() -> None:
    shapes, summaries = zip(*map(run, SETTINGS), strict=True)
    np.savez_compressed(RECORDING, shapes=np.int16(shapes), summaries=np.float32(summaries))
    print(f"Recorded {len(SETTINGS)} settings from PyTorch {torch.__version__} in {RECORDING}.")


if __name__ == "__main__":
    main()
