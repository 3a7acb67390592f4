"""The workloads and their targets."""

from dataclasses import dataclass, replace
from typing import Any

from benchmarks.augmentation import Augmentation
from benchmarks.changing_models import Decoding, Tagging
from benchmarks.detection_models import RegionPooling, Ssd, Suppression
from benchmarks.image_models import Classifier, Generator
from benchmarks.models import LanguageModel, Model, Perceptron, Recurrent, UnrolledCell
from benchmarks.quantized_models import Generation, Quantized
from benchmarks.transformer_models import Gpt


@dataclass(frozen=True)
class FasterThanPeers:
    """The fastest peer takes at least `ratio` times as long as gluonlike."""

    ratio: float


@dataclass(frozen=True)
class CloseTo:
    """gluonlike takes at most `factor` times as long as it does itself on another model."""

    label: str
    model: Model
    factor: float


@dataclass(frozen=True)
class Workload:
    model: Model
    target: FasterThanPeers | CloseTo


WORKLOADS = {
    "lm-train": Workload(
        LanguageModel(vocabulary=10_000, width=650, layers=2, steps=35, batch=20), FasterThanPeers(1.5)
    ),
    "lstm-train": Workload(
        Recurrent(kind="lstm", width=512, layers=2, steps=50, batch=32), FasterThanPeers(1.4)
    ),
    "gru-train": Workload(
        Recurrent(kind="gru", width=512, layers=2, steps=50, batch=32), FasterThanPeers(1.7)
    ),
    "elman-train": Workload(
        Recurrent(kind="elman", width=512, layers=2, steps=50, batch=32), FasterThanPeers(1.7)
    ),
    "lstm-infer": Workload(
        Recurrent(kind="lstm", width=256, layers=2, steps=100, batch=1, inference=True), FasterThanPeers(1.1)
    ),
    "cell-train": Workload(UnrolledCell(width=256, steps=35, batch=32), FasterThanPeers(1.5)),
    "mlp-train": Workload(Perceptron(widths=(784, 128, 64, 10), batch=64), FasterThanPeers(2)),
    "peephole-train": Workload(
        UnrolledCell(width=256, steps=35, batch=32, peepholes=True),
        CloseTo("fused LSTM", Recurrent(kind="lstm", width=256, layers=1, steps=35, batch=32), 1.5),
    ),
    "decode": Workload(Decoding(width=256, heads=4, layers=4, tokens=256), FasterThanPeers(1.5)),
    "ragged-train": Workload(
        Tagging(vocabulary=10_000, width=128, layers=2, tags=20, batch=16, shortest=10, longest=160),
        FasterThanPeers(1.5),
    ),
    "gpt-train": Workload(
        Gpt(vocabulary=8000, width=256, heads=4, layers=4, steps=256, batch=8), FasterThanPeers(2.3)
    ),
    "gpt-long": Workload(
        Gpt(vocabulary=8000, width=128, heads=4, layers=2, steps=2048, batch=1), FasterThanPeers(1.3)
    ),
    "resnet50-infer": Workload(
        Classifier(name="resnet50_v1", size=(224, 224), batch=1, inference=True), FasterThanPeers(1)
    ),
    "mobilenet-infer": Workload(
        Classifier(name="mobilenetv2_1.0", size=(224, 224), batch=1, inference=True), FasterThanPeers(1.2)
    ),
    "resnet18-train": Workload(
        Classifier(name="resnet18_v1", size=(224, 224), batch=16), FasterThanPeers(1.1)
    ),
    "eager-resnet18-train": Workload(
        Classifier(name="resnet18_v1", size=(112, 112), batch=16, compiled=False), FasterThanPeers(1.2)
    ),
    "augment": Workload(Augmentation(batch=32, size=224, files=128), FasterThanPeers(1.2)),
    "deconv-train": Workload(
        Generator(noise=100, widths=(512, 256, 128, 64), batch=64), FasterThanPeers(1.2)
    ),
    "ssd-infer": Workload(Ssd(), FasterThanPeers(2)),
    "box-nms": Workload(Suppression(anchors=6132, classes=20, batch=1, topk=400), FasterThanPeers(1)),
    "roi-pooling": Workload(
        RegionPooling(interpolates=False, channels=512, size=(38, 50), regions=300), FasterThanPeers(1)
    ),
    "roi-align": Workload(
        RegionPooling(interpolates=True, channels=512, size=(38, 50), regions=300), FasterThanPeers(1)
    ),
}

_GENERATION = Generation(vocabulary=10_000, width=650, layers=2, tokens=20)
WORKLOADS |= {
    "resnet50-int8": Workload(
        Quantized(original=WORKLOADS["resnet50-infer"].model, with_peers=True), FasterThanPeers(1)
    ),
    "ssd-int8": Workload(Quantized(original=Ssd()), CloseTo("float model", Ssd(), 0.5)),
    "generate-int8": Workload(Quantized(original=_GENERATION), CloseTo("float model", _GENERATION, 0.5)),
}


def in_bfloat16(name: str, ratio: float) -> dict[str, Workload]:
    """Another workload's model in mixed precision."""
    return {
        f"bf16-{name}": Workload(replace(WORKLOADS[name].model, precision="bfloat16"), FasterThanPeers(ratio))
    }


WORKLOADS |= in_bfloat16("resnet50-infer", 1) | in_bfloat16("lm-train", 3) | in_bfloat16("gpt-train", 2)


def resized(name: str, **sizes: Any) -> Model:
    """A workload's model with some sizes changed."""
    return replace(WORKLOADS[name].model, **sizes)
