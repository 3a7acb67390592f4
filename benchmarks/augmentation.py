"""The workload that loads and augments images."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks.models import Model


@dataclass(frozen=True, kw_only=True)
class Augmentation(Model):
    """One batch of JPEG files through ImageNet's usual training transforms, in a loader without workers."""

    batch: int
    size: int
    files: int
    longer_side: int = 500

    @property
    def trains(self) -> bool:
        return False

    @property
    def tolerance(self) -> float:
        return 0.2  # Each framework draws its own crops and colours.

    def is_written_for(self, script: str) -> bool:
        return script == "gluon"

    def flops(self) -> int:
        return 0

    @cached_property
    def jpegs(self) -> list[bytes]:
        """Files of many shapes. At 500 pixels they are about as large as ImageNet's."""
        from PIL import Image

        random, contents = np.random.default_rng(7), []
        for _ in range(self.files):
            sides = random.permutation([self.longer_side, round(self.longer_side * random.uniform(0.6, 0.9))])
            Image.fromarray(_pink_noise(random, *sides)).save(file := io.BytesIO(), "JPEG", quality=92)
            contents.append(file.getvalue())
        return contents

    def __getstate__(self) -> dict[str, Any]:
        """The files go with the model to each framework's process, which may have no encoder."""
        return vars(self) | {"jpegs": self.jpegs}


def _pink_noise(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    """An image whose amplitudes fall with their frequency, as a photograph's do."""
    frequencies = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    frequencies[0, 0] = np.inf
    spectra = np.fft.rfft2(random.standard_normal((4, height, width))) / frequencies
    shade, *tints = np.fft.irfft2(spectra, (height, width))
    levels = shade[..., None] + np.stack(tints, -1) / 3
    return (120 + 55 * levels / levels.std()).clip(0, 255).astype(np.uint8)
