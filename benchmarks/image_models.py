"""The models made of convolutions, and their arithmetic."""

import math
import random
from dataclasses import dataclass

from benchmarks.architectures import CLASSIFIERS, COLORS, dcgan_generator
from benchmarks.layers import Convolution, Deconvolution, Dense, GlobalAverage, Layer, MaxPool, Residual
from benchmarks.models import Model, product_flops

Size = tuple[int, int]

# So small that the one batch is not memorised while it is timed.
CLASSIFIER_SGD_RATE = 1e-4


def size_after(layer: Layer, size: Size) -> Size:
    match layer:
        case Convolution() | MaxPool():
            height, width = ((side + 2 * layer.padding - layer.kernel) // layer.stride + 1 for side in size)
        case Deconvolution():
            height, width = ((side - 1) * layer.stride + layer.kernel - 2 * layer.padding for side in size)
        case GlobalAverage():
            height, width = 1, 1
        case Residual():
            height, width = output_size(layer.body, size)
        case _:
            height, width = size
    return height, width


def output_size(layers: list[Layer], size: Size) -> Size:
    for layer in layers:
        size = size_after(layer, size)
    return size


def multiplications(layers: list[Layer], size: Size) -> int:
    """Those of the matrix products in the forward pass of one image."""
    total = 0
    for layer in layers:
        match layer:
            case Convolution():
                total += math.prod(layer.weight_shape) * math.prod(size_after(layer, size))
            case Deconvolution():
                total += math.prod(layer.weight_shape) * math.prod(size)
            case Dense():
                total += layer.inputs * layer.outputs
            case Residual():
                total += multiplications(layer.body, size) + multiplications(layer.shortcut, size)
        size = size_after(layer, size)
    return total


def network_flops(layers: list[Layer], size: Size, batch: int, *, trains: bool) -> int:
    on_data = multiplications(layers[:1], size)
    return product_flops(batch, multiplications(layers, size), trains=trains, weights_on_data=on_data)


@dataclass(frozen=True, kw_only=True)
class Classifier(Model):
    """A network of the model zoo, trained on cross-entropy by SGD or only run forward."""

    name: str
    size: Size
    batch: int
    inference: bool = False
    compiled: bool = True
    """If not, it is trained without hybridizing, beside the peers that do not compile."""

    @property
    def trains(self) -> bool:
        return not self.inference

    @property
    def tolerance(self) -> float:
        # A misplaced stride or a missing bias can move an output by less than the usual tolerance.
        return 0.002 if self.inference else super().tolerance

    @property
    def layers(self) -> list[Layer]:
        return CLASSIFIERS[self.name]()

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.batch, COLORS, *self.size

    def flops(self) -> int:
        return network_flops(self.layers, self.size, self.batch, trains=self.trains)


@dataclass(frozen=True, kw_only=True)
class Generator(Model):
    """DCGAN's generator, trained on squared error by Adam."""

    noise: int
    widths: tuple[int, ...]
    batch: int

    @property
    def layers(self) -> list[Layer]:
        return dcgan_generator(self.noise, self.widths)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.batch, self.noise, 1, 1

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.batch, COLORS, *output_size(self.layers, (1, 1))

    def flops(self) -> int:
        return network_flops(self.layers, (1, 1), self.batch, trains=True)


@dataclass(frozen=True, kw_only=True)
class NewSizes(Model):
    """A classifier run forward on a height and a width that are new `count` times."""

    classifier: Classifier
    count: int
    repeats: int = 1
    """The steps for which each size stays."""

    @property
    def trains(self) -> bool:
        return False

    @property
    def sizes(self) -> list[Size]:
        """The width shrinks as the height grows, and the order is mixed, so that the area has no trend."""
        height, width = self.classifier.size
        shifts = range(-self.count // 2, self.count // 2)
        return random.Random(0).sample([(height + shift, width - shift) for shift in shifts], self.count)

    def flops(self) -> int:
        """The mean over the steps."""
        layers, batch = self.classifier.layers, self.classifier.batch
        return sum(network_flops(layers, size, batch, trains=False) for size in self.sizes) // self.count
