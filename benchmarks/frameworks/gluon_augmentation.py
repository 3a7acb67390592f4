"""The data pipeline of an ImageNet training script, run by both gluonlike and MXNet."""

from itertools import chain, repeat

import numpy as np

from benchmarks.augmentation import Augmentation
from benchmarks.frameworks import Step
from benchmarks.frameworks.gluon_package import gluon, mx


def build(model: Augmentation) -> Step:
    mx.random.seed(0)
    transforms = gluon.data.vision.transforms
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(model.size),
            transforms.RandomFlipLeftRight(),
            transforms.RandomColorJitter(brightness=0.4, contrast=0.4, saturation=0.4),
            transforms.RandomLighting(0.1),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    images = gluon.data.SimpleDataset(model.jpegs).transform(lambda jpeg: augment(mx.image.imdecode(jpeg)))
    batches = chain.from_iterable(repeat(gluon.data.DataLoader(images, model.batch, last_batch="discard")))

    def step() -> np.ndarray:
        """The spread of the middle rows, which is about the same whatever was drawn."""
        return next(batches)[:, :, model.size // 2].asnumpy().std(keepdims=True)

    return step
