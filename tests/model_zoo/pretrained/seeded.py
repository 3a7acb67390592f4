"""The input that scripts/record_pretrained_torch.py and the tests share."""

from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("torch_logits.npz")


def images():
    """Coarse patches under fine noise, so that the logits differ well between the two."""
    generator = np.random.RandomState(0)  # Its stream is the same in every NumPy.
    patches = generator.randn(2, 3, 7, 7).repeat(32, 2).repeat(32, 3)
    return (patches + 0.3 * generator.randn(2, 3, 224, 224)).astype(np.float32)
